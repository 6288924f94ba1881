#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "gatord/mock/limits.hpp"
#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/bytes.hpp"
#include "server/ingest/pipe/packet_observer.hpp"
#include "server/model/agent_model.hpp"
#include "support/files/input_file.hpp"

namespace gatord::recording {

struct ReadOptions {
  model::Options model;
  ingest::PacketObserver* observer = nullptr;
  std::function<void(std::uint64_t)> after_read;  ///< Gets the offset that has been reached.
};

/// Runs the streams of one file through readers, in flat memory. There are several if recordings were joined.
class Reading {
 public:
  /// Throws if the file is no recording.
  explicit Reading(support::InputFile& file);

  [[nodiscard]] bool has_more() const { return has_more_; }
  mock::Agent next(const ReadOptions& options, mock::AgentId id);

 private:
  support::InputFile& file_;
  protocol::Buffer start_;  ///< Of the next stream, as far as it has been read.
  std::uint64_t streams_ = 0;
  bool has_more_ = true;
};

/// The one agent of a file. Throws if there are several.
mock::Agent read_one(const std::string& path, const mock::Limits& limits);

}  // namespace gatord::recording
