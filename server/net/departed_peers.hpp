#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/script/protocols.hpp"

namespace gatord::net {

/// The bounded memory of peers that have gone.
class DepartedPeers {
 public:
  static constexpr std::size_t kept_rejections = 16;
  /// Plots take far more memory than figures, so only this many agents have them: of those that left, and of those
  /// that are connected.
  static constexpr std::size_t agents_with_history = 128;

  struct Entry {
    mock::AgentId id;
    std::shared_ptr<const mock::Agent> agent;
    std::size_t memory;
    std::size_t directory_memory;  ///< It counts once for all agents that share the directory.
  };

  /// The agent that left last is kept whatever its size.
  DepartedPeers(std::size_t most_agents, std::uint64_t most_memory)
      : most_agents_(most_agents), most_memory_(most_memory) {}

  /// Gives the agents that had to make room.
  std::vector<std::shared_ptr<const mock::Agent>> add(Entry entry);
  /// `after` is the latest agent at that time.
  void add(mock::Rejection rejection, mock::AgentId after, std::uint32_t pid, std::string_view process);
  /// The peers rejected so far come before a mark at this agent.
  void mark(mock::AgentId latest);
  /// For a reset. A test that took its mark earlier must not pass because its failed agent was forgotten.
  void take_traces(DepartedPeers& forgotten);
  void replace(std::shared_ptr<const mock::Agent> agent);

  /// That agent, or else the one that left last. Null if there is none.
  [[nodiscard]] std::shared_ptr<const mock::Agent> find(std::optional<mock::AgentId> id) const;
  [[nodiscard]] std::shared_ptr<const mock::Agent> last_of(mock::Protocol speaks) const;
  /// These two include the agents that were dropped.
  [[nodiscard]] const std::set<mock::Protocol>& protocols() const { return protocols_; }
  [[nodiscard]] const script::SubjectsSeen& subjects() const { return subjects_; }
  [[nodiscard]] std::uint64_t count() const { return totals_.agents_dropped + entries_.size(); }

  /// With the agents in the order in which they left.
  [[nodiscard]] mock::Snapshot snapshot(const mock::Choice& choice) const;

 private:
  /// Enough of a dropped agent to tell whether it is chosen.
  struct Dropped {
    mock::AgentId id;
    std::uint32_t pid;
    bool passed;
    std::string process;
    bool forgotten = false;
  };
  /// The same for a rejected peer.
  struct Rejected {
    mock::Rejection rejection;
    mock::AgentId after;
    std::uint32_t pid;
    std::string process;
    bool before_mark = false;
    bool forgotten = false;
  };
  static constexpr std::size_t most_dropped = 1U << 16;
  static constexpr std::size_t most_rejected = 1024;

  void drop_history(Entry& entry);
  void count_dropped(const mock::Agent& agent);
  void keep_trace(const mock::Agent& agent);
  [[nodiscard]] bool has_passed(const mock::Agent& agent) const;

  std::size_t most_agents_;
  std::uint64_t most_memory_;
  std::deque<Entry> entries_;
  std::deque<Dropped> dropped_;
  std::deque<Rejected> rejected_;
  std::set<mock::Protocol> protocols_;
  script::SubjectsSeen subjects_;
  std::map<const protocol::Directory*, std::size_t> directory_users_;
  std::uint64_t memory_ = 0;
  mock::Snapshot totals_;
};

}  // namespace gatord::net
