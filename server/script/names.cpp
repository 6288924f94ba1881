#include "server/script/names.hpp"

#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include "support/text/text.hpp"

namespace gatord::script {

Positions match_names(std::string_view pattern, const Names& names) { return NameIndex(names).find(pattern); }

std::string Suggester::no_match(std::string_view noun, std::string_view pattern, const Names& names, bool suggests) {
  // A pattern can fill a whole command file, and reports repeat this text.
  constexpr std::size_t longest_shown = 4096;
  std::string text = fmt::format("no {} matches \"{}{}\"", noun, pattern.substr(0, longest_shown),
                                 pattern.size() > longest_shown ? "..." : "");
  if (names.empty()) return text + ": the agent declared none";
  if (!suggests || searches_ >= most_searches || names_compared_ >= most_names_compared) return text;
  ++searches_;
  names_compared_ += names.size();
  return text + support::suggestion(pattern, {names.begin(), names.end()});
}

std::string counter_path(std::string_view category, std::string_view name) {
  return fmt::format("{}/{}", category, name);
}

const Targets* targets_of(const Command& command) {
  if (const auto* periodic = std::get_if<SelectPeriodic>(&command)) return &periodic->targets;
  const auto* job = std::get_if<SelectJob>(&command);
  return job != nullptr ? &job->targets : nullptr;
}

bool names_counters(const Command& command) {
  const Targets* targets = targets_of(command);
  return targets != nullptr && targets->has_names();
}

void TargetResolver::index_names() {
  counters_ = protocol::DirectoryIndex(directory_).counters();
  Names names;
  names.reserve(2 * counters_.size());
  for (const auto& entry : counters_) names.emplace_back(entry.counter->name);
  for (const auto& entry : counters_) names.emplace_back(entry.category->name);
  names_.emplace(std::move(names));
}

Positions TargetResolver::find_paths(std::string_view pattern) {
  if (pattern.find('/') == std::string_view::npos) return {};
  if (!paths_) {
    std::vector<std::string> paths;
    paths.reserve(counters_.size());
    for (const auto& entry : counters_) paths.push_back(counter_path(entry.category->name, entry.counter->name));
    paths_ = NameIndex::owning(std::move(paths));
  }
  return paths_->find(pattern);
}

Resolution TargetResolver::resolve(const Targets& targets) {
  if (targets.has_names() && !names_) index_names();
  Resolution resolution;
  std::unordered_set<std::uint32_t> chosen;
  const auto add_uid = [&](protocol::Uid uid) {
    chosen.insert(uid);
    resolution.uids.push_back(uid);
  };
  const auto add_name = [&](std::string_view pattern) {
    Positions positions = names_->find(pattern);
    if (positions.empty()) positions = find_paths(pattern);
    if (positions.empty() && !resolution.failure)
      resolution.failure = suggester_.no_match("counter or category", pattern, names_->names());
    for (const std::size_t position : positions) {
      const protocol::Counter& counter = *counters_[position % counters_.size()].counter;
      for (std::uint32_t uid = counter.uid; uid <= counter.max_uid; ++uid) {
        if (!chosen.contains(uid)) add_uid(static_cast<protocol::Uid>(uid));
      }
    }
  };
  targets.for_each(add_uid, add_name);
  return resolution;
}

}  // namespace gatord::script
