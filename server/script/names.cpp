#include "server/script/names.hpp"

#include <set>

#include <fmt/format.h>

#include "support/text/text.hpp"

namespace gatord::script {
namespace {

using protocol::DirectoryIndex;
using Names = std::vector<std::string_view>;

/// Not fnmatch: brackets and backslashes are common in layer names, and a name may hold a NUL.
bool matches_glob(std::string_view pattern, std::string_view text) {
  std::size_t at = 0;
  std::size_t star = std::string_view::npos;
  std::size_t resume = 0;
  for (std::size_t i = 0; i < text.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      star = at++;
      resume = i;
    } else if (at < pattern.size() && (pattern[at] == '?' || pattern[at] == text[i])) {
      ++at;
      ++i;
    } else if (star != std::string_view::npos) {
      at = star + 1;
      i = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

Names counter_names(const DirectoryIndex& directory) {
  Names names;
  for (const CounterEntry& entry : directory.counters()) names.emplace_back(entry.counter->name);
  return names;
}

/// The names of all counters, and then the name of each one's category.
Names counter_and_category_names(const DirectoryIndex& directory) {
  Names names = counter_names(directory);
  for (const CounterEntry& entry : directory.counters()) names.emplace_back(entry.category->name);
  return names;
}

}  // namespace

std::vector<std::size_t> match_names(std::string_view pattern, const Names& names) {
  std::vector<std::size_t> found;
  const auto collect = [&](const auto& matches) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (matches(names[i])) found.push_back(i);
    }
  };
  const std::string folded = support::lower(pattern);
  collect([&](std::string_view name) { return name == pattern; });
  if (found.empty()) collect([&](std::string_view name) { return matches_glob(pattern, name); });
  if (found.empty()) collect([&](std::string_view name) { return matches_glob(folded, support::lower(name)); });
  return found;
}

std::string no_match(std::string_view noun, std::string_view pattern, const Names& names) {
  return fmt::format(
      "no {} matches \"{}\"{}", noun, pattern,
      names.empty() ? ": the agent declared none" : support::suggestion(pattern, {names.begin(), names.end()}));
}

std::vector<CounterEntry> match_counters(std::string_view pattern, const DirectoryIndex& directory) {
  std::vector<std::size_t> positions = match_names(pattern, counter_names(directory));
  if (positions.empty() && pattern.find('/') != std::string_view::npos) {
    std::vector<std::string> paths;
    for (const CounterEntry& entry : directory.counters())
      paths.push_back(entry.category->name + '/' + entry.counter->name);
    positions = match_names(pattern, {paths.begin(), paths.end()});
  }
  std::vector<CounterEntry> entries;
  entries.reserve(positions.size());
  for (const std::size_t position : positions) entries.push_back(directory.counters()[position]);
  return entries;
}

std::string no_counter_matches(std::string_view pattern, const DirectoryIndex& directory) {
  return no_match("counter", pattern, counter_names(directory));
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
    const Names names = counter_and_category_names(*directory);
    std::vector<CounterEntry> entries;
    for (const std::size_t position : match_names(pattern, names))
      entries.push_back(directory->counters()[position % directory->counters().size()]);
    if (entries.empty()) entries = match_counters(pattern, *directory);
    if (entries.empty() && !resolution.failure) resolution.failure = no_match("counter or category", pattern, names);
    for (const CounterEntry& entry : entries) {
      for (std::uint32_t uid = entry.counter->uid; uid <= entry.counter->max_uid; ++uid) {
        if (chosen.insert(uid).second) resolution.uids.push_back(static_cast<protocol::Uid>(uid));
      }
    }
  }
  return resolution;
}

}  // namespace gatord::script
