#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "gatord/mock/limits.hpp"
#include "gatord/mock/snapshot.hpp"
#include "server/model/agent_model.hpp"
#include "server/net/departed_peers.hpp"
#include "server/net/session.hpp"

namespace gatord::net {

/// Who is connected and who has gone. Any thread may ask; snapshots are made on the thread that asks, one agent at a
/// time, so they hold up no other agent.
class Roster {
 public:
  using AgentPointer = std::shared_ptr<const mock::Agent>;

  explicit Roster(const mock::Limits& limits) : limits_(limits), departed_(limits.keep_agents, limits.keep_memory) {}

  void add(std::shared_ptr<Session> session);
  /// Puts an agent's final snapshot in the place of its session.
  void depart(const AgentPointer& agent);
  /// For an agent that has left, and a snapshot of the same size.
  void replace(AgentPointer agent);
  /// `pid` and `process` are 0 and empty where they are not known.
  void reject(mock::Rejection rejection, std::uint32_t pid = 0, std::string_view process = {});
  /// Forgets the peers that have gone, and gives how many of them were agents.
  std::uint64_t reset();
  void count_bytes(std::size_t size) { bytes_.fetch_add(size, std::memory_order_relaxed); }
  void count_failed_recording() { ++failed_recordings_; }

  [[nodiscard]] mock::Snapshot snapshot(model::AgentModel::Detail detail, const mock::Choice& choice) const;
  [[nodiscard]] mock::AgentId latest() const { return latest_; }
  /// Gives the latest agent's id, and takes the peers rejected so far as earlier.
  mock::AgentId mark();

  struct Counts {
    std::uint64_t connected;
    std::uint64_t left;
  };
  [[nodiscard]] Counts counts() const;

  /// The chosen agents, as far as they are connected.
  [[nodiscard]] std::vector<std::shared_ptr<Session>> sessions(const mock::Choice& choice) const;
  /// That agent, or else the one that left last. Null if there is none.
  [[nodiscard]] AgentPointer departed(std::optional<mock::AgentId> id) const;
  [[nodiscard]] AgentPointer last_departed(mock::Protocol speaks) const;
  /// Of the agents that have left.
  [[nodiscard]] std::set<mock::Protocol> protocols() const;

 private:
  [[nodiscard]] std::vector<std::shared_ptr<Session>> sessions_while_locked(const mock::Choice& choice) const;

  mock::Limits limits_;
  std::atomic<mock::AgentId> latest_ = 0;
  mutable std::mutex mutex_;
  std::map<mock::AgentId, std::shared_ptr<Session>> sessions_;
  DepartedPeers departed_;
  std::atomic<std::uint64_t> bytes_ = 0;
  std::atomic<std::uint64_t> failed_recordings_ = 0;
};

}  // namespace gatord::net
