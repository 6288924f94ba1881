#pragma once

#include <memory>
#include <string>

#include "gatord/mock/snapshot.hpp"
#include "server/ingest/packet_observer.hpp"
#include "server/model/agent_model.hpp"

namespace gatord::live {

/// Follows the agents of a running server. Calls come from several threads, and must not wait.
class Monitor {
 public:
  virtual ~Monitor() = default;

  /// Asked for each connection, and may give null. `id` is 0 for a peer that was rejected.
  virtual std::unique_ptr<ingest::PacketObserver> observe(mock::AgentId id) = 0;

  /// After each read from an agent.
  virtual void on_data(mock::AgentId id, const std::string& peer, const mock::Labels& labels,
                       const model::AgentModel& model) = 0;

  virtual void on_left(std::shared_ptr<const mock::Agent> agent) = 0;
};

}  // namespace gatord::live
