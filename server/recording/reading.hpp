#pragma once

#include <cstdint>
#include <functional>

#include "gatord/mock/snapshot.hpp"
#include "server/ingest/pipe/packet_observer.hpp"
#include "server/model/agent_model.hpp"
#include "support/files/input_file.hpp"

namespace gatord::recording {

struct ReadOptions {
  model::Options model;
  ingest::PacketObserver* observer = nullptr;
  std::function<void(std::uint64_t)> after_read;  ///< Gets the offset that has been reached.
};

/// Runs a recording through a reader, in flat memory. Throws if the file is no recording.
mock::Agent read(support::InputFile& file, const ReadOptions& options, mock::AgentId id = 1);

}  // namespace gatord::recording
