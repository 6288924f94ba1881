#pragma once

// The one loader. Every command that takes recordings gets its agents here, whatever their format.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/recording/run_reader.hpp"

namespace gatord::loader {

using recording::ReadOptions;
using recording::StoredRun;

/// `recording::find_runs`, with profiles and captures.
std::vector<StoredRun> find_runs(const std::vector<std::string>& paths, const mock::Labels& where = {},
                                 const std::function<void(const std::string&)>& on_unreadable = {});

/// Runs files through their readers, an agent at a time. A capture holds several agents, and so does a file in which
/// recordings were joined.
class Reading {
 public:
  explicit Reading(std::vector<StoredRun> runs) : runs_(std::move(runs)) {}
  /// Those of `find_runs`. Throws if `where` leaves none.
  explicit Reading(const std::vector<std::string>& paths, const mock::Labels& where = {});

  [[nodiscard]] const std::vector<StoredRun>& runs() const { return runs_; }
  /// That of the agent that `next` gives.
  [[nodiscard]] const StoredRun& next_run() const { return runs_.at(position_); }
  /// The highest peak of the runs' programs. Nothing unless each run has one.
  [[nodiscard]] std::optional<mock::ProgramMemory> program_memory() const;
  [[nodiscard]] bool has_more() const { return position_ < runs_.size(); }
  /// Agents count from 1. Throws if a file has none of the formats.
  mock::Agent next(const ReadOptions& options);
  /// The same, but it also throws for joined recordings.
  mock::Agent next_whole_file(const ReadOptions& options);

 private:
  std::vector<StoredRun> runs_;
  std::size_t position_ = 0;
  std::unique_ptr<recording::RunReader> reader_;  ///< Of the run at that position, once it has given an agent.
  mock::AgentId last_id_ = 0;
  std::shared_ptr<model::DeclaredCounters> declared_counters_ = std::make_shared<model::DeclaredCounters>();
};

}  // namespace gatord::loader
