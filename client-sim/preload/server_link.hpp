#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "client-sim/preload/guarded_socket.hpp"
#include "gatord/protocol/bytes.hpp"

namespace gatord::preload {

using Clock = std::chrono::steady_clock;

/// The connection to the server, as Arm NN needs it: packets go and come whole, and a lost server is merely silent.
///
/// Arm NN's send thread calls `gather` and `send_gathered`, and its command thread `receive`.
class ServerLink {
 public:
  explicit ServerLink(Clock::duration timeout) : timeout_(timeout) {}
  ServerLink(const ServerLink&) = delete;
  ServerLink& operator=(const ServerLink&) = delete;
  ~ServerLink() { close(); }

  /// Throws with the reason.
  void connect(const std::string& text);
  [[nodiscard]] bool was_connected() const { return socket_.was_set(); }
  /// -1 if there is none, or none any more.
  [[nodiscard]] int descriptor() const { return socket_.get(); }
  void close() { socket_.close(); }

  /// Keeps the packet for one write of many. It sends them by itself once there are enough.
  void gather(protocol::Bytes packet);
  /// Waits for room. Once the server has gone or has taken nothing for the timeout, all further packets are dropped.
  void send_gathered();
  /// For a Unix socket, which takes a small packet whole or not at all. Gives whether there was room.
  [[nodiscard]] bool offer(protocol::Bytes packet) const;
  /// Lets a full socket take a few more packets.
  void make_room() const;
  /// Waits until what was sent so far would survive the closing of the socket.
  void await_delivery();
  [[nodiscard]] bool lost() const { return lost_; }
  void give_up_on_closed_socket();

  /// Nothing unless a whole packet has come within the timeout.
  std::optional<protocol::Buffer> receive(std::chrono::milliseconds timeout);

 private:
  [[nodiscard]] std::size_t bytes_missing() const;
  /// Gives how many bytes went out.
  std::size_t send(protocol::Bytes bytes);
  void give_up(const std::string& reason);
  void give_up_on_slow_server();

  Clock::duration timeout_;
  GuardedSocket socket_;
  bool over_tcp_ = false;
  std::atomic<bool> lost_ = false;
  protocol::Buffer gathered_;
  std::vector<std::size_t> packet_starts_;  ///< In what is gathered.
  bool ends_inside_packet_ = false;
  bool input_ended_ = false;
  protocol::Buffer packet_;
};

}  // namespace gatord::preload
