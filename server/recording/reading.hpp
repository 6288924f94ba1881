#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gatord/mock/limits.hpp"
#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/bytes.hpp"
#include "server/ingest/packet_observer.hpp"
#include "server/model/agent_model.hpp"
#include "server/recording/catalog.hpp"
#include "support/files/input_file.hpp"

namespace gatord::recording {

struct ReadOptions {
  model::Options model;
  ingest::PacketObserver* observer = nullptr;
  std::function<void(const support::InputFile&)> on_file{};  ///< Before the first read of each.
  std::function<void(std::uint64_t)> after_read{};           ///< Gets the offset that has been reached.
};

/// Runs recordings through readers, an agent at a time and in flat memory. A file holds several agents if recordings
/// were joined. An agent gets the labels and the findings of its record.
class Reading {
 public:
  explicit Reading(std::vector<StoredRun> runs) : runs_(std::move(runs)) {}
  /// Those of `find_runs`. Throws if `where` leaves none.
  explicit Reading(const std::vector<std::string>& paths, const mock::Labels& where = {});

  [[nodiscard]] const std::vector<StoredRun>& runs() const { return runs_; }
  /// That of the agent that `next` gives.
  [[nodiscard]] const StoredRun& next_run() const { return runs_.at(streams_.file ? next_run_ - 1 : next_run_); }
  /// The highest peak of the runs' programs. Nothing unless each run has one.
  [[nodiscard]] std::optional<mock::ProgramMemory> program_memory() const;
  [[nodiscard]] bool has_more() const { return streams_.file != nullptr || next_run_ < runs_.size(); }
  /// Agents count from 1. Throws if a file is no recording.
  mock::Agent next(const ReadOptions& options);
  /// The same, but it also throws for joined recordings.
  mock::Agent next_whole_file(const ReadOptions& options);

 private:
  /// A file of the pipe protocol, which can hold several streams.
  struct Streams {
    std::unique_ptr<support::InputFile> file;  ///< While it has more.
    protocol::Buffer start;                    ///< Of its next stream, as far as that has been read.

    /// Gives whether another follows.
    bool read_next(model::AgentModel& model, const ReadOptions& options, const StoredRun& run);
  };

  mock::Agent next_of_pipe(const StoredRun& run, const ReadOptions& options);

  std::vector<StoredRun> runs_;
  std::size_t next_run_ = 0;
  Streams streams_;
  Streams ahead_;  ///< The same file. A listener's streams are read twice, for their model::Hindsight.
  std::uint64_t streams_read_ = 0;
  mock::AgentId last_id_ = 0;
};

/// For when its bytes are read.
mock::Agent agent_of(model::AgentModel& model, const StoredRun& run);

/// The one agent of a file or a folder. Throws if there are several.
mock::Agent read_one(const std::string& path, const mock::Limits& limits);

}  // namespace gatord::recording
