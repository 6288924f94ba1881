#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/live/origin.hpp"
#include "server/net/annotating_processes.hpp"
#include "server/net/commons.hpp"
#include "server/net/connection.hpp"
#include "server/net/listeners.hpp"

namespace gatord::net {

/// Owns the connections of one origin, and takes each peer from its arrival to its judgement. It belongs to the
/// reader's thread.
class Roster {
 public:
  using Agent = std::shared_ptr<live::LiveAgent>;

  /// `on_empty` is called whenever the last peer has gone.
  Roster(Commons& commons, std::shared_ptr<live::Origin> origin, Listeners& listeners, std::function<void()> on_empty);

  void add(mock::Protocol speaks, sockets::Socket socket, std::string peer);
  void add_parent(sockets::Socket socket);
  /// Enters in the ledger an agent that never got as far as a connection.
  void add_lost(const std::string& peer, const std::string& reason);
  /// From now on, the further threads of known processes are the only annotating peers that are admitted.
  void refuse_new_processes();
  /// Drains and closes every connection, later ones too.
  void stop(ingest::Ending cause);

  [[nodiscard]] bool is_empty() const { return connections_.empty() && processes_.size() == 0 && leaving_.empty(); }
  [[nodiscard]] bool has_annotating_process() const { return processes_.size() > 0; }
  /// How many more peers can be accepted and are sure of a place as agents.
  [[nodiscard]] std::size_t free_places() const;
  /// Those of the agents that can still take commands. The ids are in order.
  [[nodiscard]] std::vector<Agent> find_pipe_agents(const std::vector<mock::AgentId>& ids) const;
  /// Those that have bytes in a socket.
  [[nodiscard]] std::set<mock::AgentId> unread_agents() const;

  /// For a peer that is known by that address.
  [[nodiscard]] ledger::Tags tags_of(const std::string& peer) const;

  // Each connection ends its handshake with one of these two.
  void admit(Connection& connection);
  void reject(Connection& connection, const std::string& reason);
  /// For a connection that was admitted, and reads no more.
  void depart(Connection& connection, const Agent& agent, live::Ending ending);

 private:
  using Ticket = ledger::Ledger::Ticket;

  /// Whether a pipe agent is the process of this system that it says it is.
  [[nodiscard]] bool is_local(const protocol::Metadata& metadata, std::uint32_t peer) const;
  [[nodiscard]] bool came_too_late(const Connection& connection) const;
  void evict_oldest_pending();
  void end_pending(const Connection& connection);
  void lose(Ticket ticket, ledger::Identity identity, mock::Protocol speaks, mock::Rejection rejection);
  /// For any thread to call.
  [[nodiscard]] live::LiveAgent::Done on_reader(std::function<void()> function) const;
  /// For an annotating thread whose recording is complete.
  void end_thread(Ticket ticket, mock::AgentId id);
  /// Has the annotating processes judged that have left.
  void settle_processes();
  /// Counts the agent as leaving until the result is called.
  live::LiveAgent::Done expect_judgement(mock::AgentId id);
  void report_if_empty();

  Commons& commons_;
  live::Context& context_;
  std::shared_ptr<live::Origin> origin_;
  Listeners& listeners_;
  std::function<void()> on_empty_;

  std::map<Ticket, std::shared_ptr<Connection>> connections_;
  std::set<Ticket> pending_;                      ///< Before the end of their handshake, so the oldest comes first.
  std::multiset<std::uint32_t> pending_threads_;  ///< The processes of those that are annotating threads.
  std::map<mock::AgentId, Agent> pipe_agents_;    ///< Until the end of their stream.
  AnnotatingProcesses processes_{context_.options.limits.max_agents, origin_->facts.is_remote,
                                 [this] { settle_processes(); }};
  /// Agents that are being judged, with their last connection. Its peer may take the socket's closing as the sign that
  /// its recording and its verdict are complete.
  std::map<mock::AgentId, std::shared_ptr<Connection>> leaving_;

  Ticket last_ticket_ = 0;
  Ticket last_ticket_in_time_ = UINT64_MAX;
  std::optional<ingest::Ending> stop_cause_;
};

}  // namespace gatord::net
