#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "gatord/mock/limits.hpp"
#include "gatord/mock/snapshot.hpp"
#include "server/ingest/ending.hpp"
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

/// Gives the agents of one stored run, one at a time. Each gets the labels and the findings of the run's record.
class RunReader {
 public:
  virtual ~RunReader() = default;
  /// Every run has a first agent.
  virtual mock::Agent next(const ReadOptions& options) = 0;
  [[nodiscard]] virtual bool has_more() const { return false; }
  /// Throws if what follows is another run, which was joined to this one.
  virtual void refuse_joined() const {}
};

/// For recordings of either protocol, in flat memory. `first` is the first of the run's files, and the run must outlive
/// the reader. Throws if the file is no recording.
std::unique_ptr<RunReader> open_recording(std::unique_ptr<support::InputFile> first, const StoredRun& run);

/// An agent is not blamed for an end that the server made. The record's findings say why it did.
ingest::Ending ending_of(const StoredRun& run);

/// For when its bytes are read.
mock::Agent agent_of(model::AgentModel& model, const StoredRun& run);

/// The one agent of a file or a folder. Throws if there are several.
mock::Agent read_one(const std::string& path, const mock::Limits& limits);

}  // namespace gatord::recording
