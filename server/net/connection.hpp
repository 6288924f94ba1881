#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "server/ledger/ledger.hpp"
#include "server/live/handshake.hpp"
#include "server/live/live_agent.hpp"
#include "server/net/connection_policy.hpp"
#include "server/net/fair_queue.hpp"
#include "server/net/receive_queue.hpp"
#include "server/net/socket_loan.hpp"
#include "support/sockets/socket.hpp"

namespace gatord::net {

class Roster;

/// Does with one socket what its policy says. It belongs to the reader's thread, and the roster owns it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Roster& roster, live::Context& context, FairQueue& turns, mock::Protocol speaks, sockets::Socket socket,
             std::string peer);

  void start(ReceiveMemory& memory);
  /// Reads once, if it may.
  void step();
  void drain_and_close(ingest::Ending cause);
  /// Ends the handshake, and hands all bytes to that agent from now on.
  void join(std::shared_ptr<live::LiveAgent> agent);

  [[nodiscard]] ledger::Ledger::Ticket ticket() const { return ticket_; }
  [[nodiscard]] mock::Protocol speaks() const { return speaks_; }
  [[nodiscard]] const std::string& peer() const { return peer_; }
  /// 0 if the system does not say.
  [[nodiscard]] std::uint32_t peer_process() const { return peer_process_; }
  /// Null once it has joined an agent.
  [[nodiscard]] const live::Handshake* handshake() const { return handshake_.get(); }
  /// The agent whose bytes lie in the socket. 0 if there are none, or if a stall keeps them there.
  [[nodiscard]] mock::AgentId unread_agent();
  /// Such a peer aborts its application when its socket is closed.
  [[nodiscard]] bool is_local_armnn() const { return is_local_armnn_; }
  /// For one that reads no more.
  support::Descriptor release() { return support::Descriptor(socket_.release()); }
  /// For a peer that is rejected.
  void stop_reading();

 private:
  using Time = ConnectionPolicy::Time;

  /// A handler that calls the function, unless the connection is gone by then.
  template <class Function>
  auto while_alive(Function function);
  /// The same, for any thread to call. The function runs on the reader's.
  template <class Function>
  auto on_reader(Function function);
  void step_soon();
  void take(std::size_t size, protocol::Bytes room);
  void act(ConnectionPolicy::Action action);
  void lend();
  void end_loan();
  void wake_when_readable();
  void wake_at(Time time);
  void obey(const live::Orders& orders);
  void send_queued();
  std::size_t unread_bytes();
  void close();

  Roster& roster_;
  live::Context& context_;
  FairQueue& turns_;
  mock::Protocol speaks_;
  std::string peer_;
  sockets::Socket socket_;
  std::uint32_t peer_process_;
  std::uint64_t connected_ns_ = support::raw_clock_ns();
  ConnectionPolicy policy_;
  std::unique_ptr<live::Handshake> handshake_;
  ledger::Ledger::Ticket ticket_;

  std::shared_ptr<live::LiveAgent> agent_;
  std::shared_ptr<ReceiveQueue> queue_;
  std::shared_ptr<live::Link> link_;
  std::shared_ptr<SocketLoan> loan_;  ///< While there is one, `socket_` is closed.
  protocol::Buffer unsent_;

  sockets::Timer timer_;
  Time timer_set_for_ = Time::max();
  std::size_t last_read_size_ = 0;
  bool waits_for_turn_ = false;
  bool is_reading_ = true;
  bool is_local_armnn_ = false;
  bool waits_for_input_ = false;
  bool waits_to_send_ = false;
};

}  // namespace gatord::net
