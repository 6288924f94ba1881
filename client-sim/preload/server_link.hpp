#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "gatord/protocol/bytes.hpp"

namespace gatord::preload {

using Clock = std::chrono::steady_clock;

/// The connection to the server, as Arm NN needs it: packets go and come whole, and a lost server is merely silent.
///
/// Arm NN's send thread calls `send`, and its command thread `await_packet` and `read`.
class ServerLink {
 public:
  explicit ServerLink(Clock::duration timeout) : timeout_(timeout) {}

  /// Puts a connection to the address `text` in the place of the socket `descriptor`. Throws with the reason.
  void connect(const std::string& text, int descriptor);
  [[nodiscard]] int descriptor() const { return descriptor_; }

  /// Waits for room. Once the server has gone or has taken nothing for the timeout, all further packets are dropped.
  void send(protocol::Bytes packet);
  /// Waits until what was sent would survive the closing of the socket.
  void flush();
  [[nodiscard]] bool lost() const { return lost_; }

  /// Whether a whole packet is ready for `read`.
  bool await_packet(std::chrono::milliseconds timeout);
  std::size_t read(std::span<std::uint8_t> into);

 private:
  [[nodiscard]] std::size_t bytes_missing() const;
  void give_up(const std::string& reason);
  void give_up_on_slow_server();

  Clock::duration timeout_;
  std::atomic<int> descriptor_ = -1;
  bool over_tcp_ = false;
  std::atomic<bool> lost_ = false;
  bool ends_inside_packet_ = false;
  bool input_ended_ = false;
  protocol::Buffer packet_;
  std::size_t handed_out_ = 0;
};

}  // namespace gatord::preload
