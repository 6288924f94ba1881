#pragma once

#include <cstddef>
#include <deque>
#include <memory>

#include "gatord/mock/snapshot.hpp"

namespace gatord::net {

/// The bounded memory of peers that have gone.
class DepartedPeers {
 public:
  static constexpr std::size_t kept_rejections = 16;
  /// Plots take far more memory than figures, so only this many agents have them: of those that left, and of those
  /// that are connected.
  static constexpr std::size_t agents_with_history = 128;

  explicit DepartedPeers(std::size_t kept_agents) : kept_agents_(kept_agents) {}

  void add(std::shared_ptr<const mock::Agent> agent);
  void add(mock::Rejection rejection);

  /// Null if nobody has left.
  [[nodiscard]] const std::shared_ptr<const mock::Agent>& last_to_leave() const { return last_; }
  [[nodiscard]] std::shared_ptr<const mock::Agent> find(mock::AgentId id) const;

  /// With the agents in the order in which they left.
  [[nodiscard]] mock::Snapshot snapshot() const;

 private:
  std::size_t kept_agents_;
  std::deque<std::shared_ptr<const mock::Agent>> agents_;
  std::shared_ptr<const mock::Agent> last_;
  mock::Snapshot totals_;
};

}  // namespace gatord::net
