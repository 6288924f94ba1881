#include "server/script/names.hpp"

#include <set>

#include <fmt/format.h>

#include "support/text/text.hpp"

namespace gatord::script {
namespace {

using protocol::DirectoryIndex;
using Names = std::vector<std::string_view>;

}  // namespace

Names bare_names(const std::vector<CounterName>& counters) {
  Names names;
  names.reserve(counters.size());
  for (const CounterName& counter : counters) names.push_back(counter.name);
  return names;
}

std::vector<std::size_t> match_names(std::string_view pattern, const Names& names) {
  std::vector<std::size_t> found;
  const auto collect = [&](const auto& matches) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (matches(names[i])) found.push_back(i);
    }
  };
  const std::string folded = support::lower(pattern);
  collect([&](std::string_view name) { return name == pattern; });
  if (found.empty()) collect([&](std::string_view name) { return support::matches_glob(pattern, name); });
  if (found.empty())
    collect([&](std::string_view name) { return support::matches_glob(folded, support::lower(name)); });
  return found;
}

std::string no_match(std::string_view noun, std::string_view pattern, const Names& names, bool suggests) {
  return fmt::format("no {} matches \"{}\"{}", noun, pattern,
                     names.empty() ? ": the agent declared none"
                     : suggests    ? support::suggestion(pattern, {names.begin(), names.end()})
                                   : "");
}

std::vector<std::size_t> match_counters(std::string_view pattern, const std::vector<CounterName>& counters) {
  std::vector<std::size_t> positions = match_names(pattern, bare_names(counters));
  if (!positions.empty() || pattern.find('/') == std::string_view::npos) return positions;
  std::vector<std::string> paths;
  paths.reserve(counters.size());
  for (const CounterName& counter : counters) paths.push_back(fmt::format("{}/{}", counter.category, counter.name));
  return match_names(pattern, {paths.begin(), paths.end()});
}

const std::vector<Target>* targets_of(const Command& command) {
  if (const auto* periodic = std::get_if<SelectPeriodic>(&command)) return &periodic->targets;
  const auto* job = std::get_if<SelectJob>(&command);
  return job != nullptr ? &job->targets : nullptr;
}

bool names_counters(const Command& command) {
  const std::vector<Target>* targets = targets_of(command);
  const auto is_name = [](const Target& target) { return std::holds_alternative<std::string>(target); };
  return targets != nullptr && std::ranges::any_of(*targets, is_name);
}

Resolution resolve_targets(const std::vector<Target>& targets, const DirectoryIndex* directory) {
  Resolution resolution;
  std::set<std::uint32_t> chosen;
  for (const Target& target : targets) {
    if (const auto* uid = std::get_if<protocol::Uid>(&target)) {
      chosen.insert(*uid);
      resolution.uids.push_back(*uid);
      continue;
    }
    const auto& pattern = std::get<std::string>(target);
    std::vector<CounterName> counters;
    for (const auto& entry : directory->counters()) counters.push_back({entry.category->name, entry.counter->name});
    // The names of all counters, and then the name of each one's category.
    Names names = bare_names(counters);
    for (const CounterName& counter : counters) names.push_back(counter.category);
    std::vector<std::size_t> positions = match_names(pattern, names);
    if (positions.empty()) positions = match_counters(pattern, counters);
    if (positions.empty() && !resolution.failure) resolution.failure = no_match("counter or category", pattern, names);
    for (const std::size_t position : positions) {
      const DirectoryIndex::Entry& entry = directory->counters()[position % counters.size()];
      for (std::uint32_t uid = entry.counter->uid; uid <= entry.counter->max_uid; ++uid) {
        if (chosen.insert(uid).second) resolution.uids.push_back(static_cast<protocol::Uid>(uid));
      }
    }
  }
  return resolution;
}

}  // namespace gatord::script
