#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "gatord/mock/limits.hpp"
#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/bytes.hpp"
#include "server/ingest/packet_observer.hpp"
#include "server/model/agent_model.hpp"
#include "support/files/input_file.hpp"

namespace gatord::recording {

struct ReadOptions {
  model::Options model;
  ingest::PacketObserver* observer = nullptr;
  std::function<void(const support::InputFile&)> on_file{};  ///< Before the first read of each.
  std::function<void(std::uint64_t)> after_read{};           ///< Gets the offset that has been reached.
};

/// Runs recordings through readers, an agent at a time and in flat memory. A folder stands for every recording under
/// it, and a file holds several agents if recordings were joined. Annotations of one pid in one folder are one agent.
class Reading {
 public:
  explicit Reading(const std::vector<std::string>& paths);

  [[nodiscard]] const std::vector<std::string>& files() const { return files_; }
  [[nodiscard]] bool has_more() const { return streams_.file != nullptr || next_source_ < sources_.size(); }
  /// Agents count from 1. Throws if a file is no recording.
  mock::Agent next(const ReadOptions& options);
  /// The same, but it also throws for joined recordings.
  mock::Agent next_whole_file(const ReadOptions& options);

 private:
  /// One file, or those of an annotating process.
  using Source = std::vector<std::string>;

  /// A file of the pipe protocol, which can hold several streams.
  struct Streams {
    std::unique_ptr<support::InputFile> file;  ///< While it has more.
    protocol::Buffer start;                    ///< Of its next stream, as far as that has been read.

    /// Gives whether another follows.
    bool read_next(model::AgentModel& model, const ReadOptions& options);
  };

  mock::Agent next_of_pipe(const ReadOptions& options);

  std::vector<std::string> files_;
  std::vector<Source> sources_;
  std::size_t next_source_ = 0;
  Streams streams_;
  Streams ahead_;  ///< The same file. A listener's streams are read twice, for their model::Hindsight.
  std::uint64_t streams_read_ = 0;
  mock::AgentId last_id_ = 0;
};

/// The one agent of a file or a folder. Throws if there are several.
mock::Agent read_one(const std::string& path, const mock::Limits& limits);

}  // namespace gatord::recording
