#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <boost/asio/executor_work_guard.hpp>

#include "gatord/mock/mock_server.hpp"
#include "gatord/mock/snapshot.hpp"
#include "server/ledger/ledger.hpp"
#include "server/net/annotating_processes.hpp"
#include "server/net/connection.hpp"
#include "server/net/listeners.hpp"
#include "server/net/monitor.hpp"
#include "server/net/session.hpp"
#include "support/files/read_buffer.hpp"
#include "support/sockets/listener.hpp"
#include "support/sockets/socket.hpp"
#include "support/threads/changes.hpp"
#include "support/threads/workers.hpp"

namespace gatord::net {

/// The listeners and connections of one server, and the threads that help them. After construction it belongs to the
/// thread that runs `io()`, which never waits for another and never does anything that takes long.
class Hub {
 public:
  Hub(mock::Options options, Monitor* monitor, Guests* guests);

  // Any thread may use these.
  sockets::asio::io_context& io() { return io_; }
  SessionContext& context() { return context_; }
  /// Whether it no longer accepts, and every peer has gone.
  [[nodiscard]] bool has_no_peers() const { return has_no_peers_; }
  [[nodiscard]] bool has_backlog() const { return has_backlog_; }
  [[nodiscard]] const Addresses& addresses() const { return listeners_.addresses; }
  [[nodiscard]] const std::set<mock::Protocol>& protocols() const { return protocols_; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  void count_bytes(std::size_t size) { bytes_.fetch_add(size, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t failed_recordings() const { return failed_recordings_; }
  ledger::Ledger& ledger() { return ledger_; }
  support::Changes& changes() { return changes_; }
  support::Workers& decoders() { return decoders_; }
  /// Gives that agent's connection a turn.
  void wake(mock::AgentId id);

  /// Makes `io().run()` return once every connection has drained and every recording is complete.
  void stop(ingest::Ending cause);
  void stop_accepting();
  /// Accepts the connections that wait and gives each its first turn, and then calls `done`.
  void catch_up(std::function<void()> done, std::size_t round = 0);
  /// Those of the agents that can still take commands.
  [[nodiscard]] std::vector<std::shared_ptr<Session>> sessions_of(const std::vector<mock::AgentId>& agents) const;

  // For connections:
  std::span<std::uint8_t> read_buffer() { return std::span(read_buffer_->bytes).first(Connection::short_read); }
  /// Whether turns have lately taken more than half of this thread's time.
  [[nodiscard]] bool is_busy(script::Time now) const { return rested_at_ > now + std::chrono::milliseconds(1); }
  void count_turn(script::Time began, support::Duration spent) { rested_at_ = std::max(rested_at_, began) + 2 * spent; }
  /// For a connection that is not quiet: it has its turn after others like it, and the quiet ones go in between.
  void line_up(std::shared_ptr<Connection> connection);
  /// False if it rejected the connection instead.
  bool admit(Connection& connection);
  void reject(Connection& connection, const std::string& reason);
  /// Ends the feed, and has the agent judged if that was its last. The peer may take the socket's closing as the sign
  /// that its recording and its verdict are complete, so the socket stays open until then.
  void depart(std::shared_ptr<Feed> feed, Feed::Ending ending, sockets::Socket socket, bool is_large);

 private:
  void accept(mock::Protocol speaks, sockets::Socket socket, const std::string& peer);
  [[nodiscard]] std::size_t agent_count() const { return agents_.size() + processes_.size(); }
  [[nodiscard]] bool has_room_for_history() const;
  void end_thread(const Feed& feed);
  /// Has the annotating processes judged that have left.
  void settle_processes();
  void serve_line();
  void enter_in_ledger(ledger::Ledger::Ticket ticket, const std::shared_ptr<Session>& session);
  void lose(ledger::Ledger::Ticket ticket, ledger::Identity identity, mock::Protocol speaks, mock::Rejection rejection);
  void judge(Session& session);
  /// Whether it is an annotating thread that connected after the server had stopped accepting.
  [[nodiscard]] bool came_too_late(const Connection& connection) const;
  void forget_pending(Connection& connection);
  void close_listeners();
  void accept_last();
  void finish_if_idle();

  // First, so that it outlives the threads that post to it.
  sockets::asio::io_context io_{1};
  sockets::asio::executor_work_guard<sockets::asio::io_context::executor_type> work_;
  SessionContext context_;
  ledger::Ledger ledger_;
  std::set<mock::Protocol> protocols_{mock::Protocol::pipe};
  std::atomic<std::uint64_t> bytes_ = 0;
  std::atomic<std::uint64_t> failed_recordings_ = 0;
  support::Changes changes_;
  std::unique_ptr<support::ReadBuffer> read_buffer_ = std::make_unique_for_overwrite<support::ReadBuffer>();
  Listeners listeners_;

  /// Peers before their handshake, oldest first.
  std::list<std::shared_ptr<Connection>> pending_;
  std::map<const Connection*, decltype(pending_)::iterator> pending_positions_;
  std::map<mock::AgentId, std::shared_ptr<Connection>> agents_;  ///< Those of the pipe protocol.
  std::map<const Feed*, std::shared_ptr<Connection>> threads_;
  std::map<const Feed*, sockets::Socket> ending_threads_;
  std::multiset<std::uint32_t> greeting_peers_;  ///< Of the threads that are pending.
  AnnotatingProcesses processes_{context_, [this] { settle_processes(); }};
  std::map<mock::AgentId, sockets::Socket> leaving_;
  std::deque<std::shared_ptr<Connection>> line_;
  script::Time rested_at_{};
  bool stopping_ = false;
  ingest::Ending stop_cause_{};
  bool accepting_ = true;
  ledger::Ledger::Ticket last_in_time_ = 0;
  std::atomic<bool> has_no_peers_ = false;
  std::atomic<bool> has_backlog_ = false;
  std::uint64_t last_rounds_ = 0;

  // Last, so that they end first.
  support::Workers decoders_{2};
  support::Workers judges_{2};
};

}  // namespace gatord::net
