#pragma once

#include <functional>
#include <memory>
#include <string>

#include "server/live/context.hpp"
#include "server/live/origin.hpp"
#include "server/live/stream.hpp"
#include "server/recording/run_record.hpp"

namespace gatord::live {

/// Keeps the record of an agent's run, from its handshake until it has left. For a server that records.
class AgentRecord {
 public:
  AgentRecord(Context& context, std::shared_ptr<Origin> origin, const std::string& peer, const mock::Labels& labels,
              const protocol::Metadata& metadata);

  /// The agent's file or folder.
  [[nodiscard]] Recording open(mock::AgentId id, mock::Protocol speaks) const;
  void note_end_of_stream(Ending ending);
  /// `on_written` runs on the recorder's thread.
  void conclude(const Recording& recording, const mock::Agent& judged, std::function<void()> on_written);

 private:
  Context& context_;
  std::shared_ptr<Origin> origin_;
  recording::RunRecord record_;
  recording::RunRecord::Ending worst_ending_ = recording::RunRecord::Ending::agent;
};

}  // namespace gatord::live
