#pragma once

#include "server/ingest/pipe/reader.hpp"

namespace gatord::net {

/// Follows the agents of a running server. Every call comes from the thread that reads, and must return at once.
class Monitor {
 public:
  virtual ~Monitor() = default;

  /// Asked for each new connection. `id` is 0 until the handshake, and outlives the observer.
  virtual std::unique_ptr<profile::Observer> observe(const mock::AgentId& id) = 0;

  /// After each read from an agent.
  virtual void on_data(mock::AgentId id, const std::string& peer, const profile::Profile& profile) = 0;

  virtual void on_left(std::shared_ptr<const mock::Agent> agent) = 0;
};

}  // namespace gatord::net
