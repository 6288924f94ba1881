#pragma once

// Handing a flood from one thread to another costs a third of its speed. So while no other agent has bytes waiting, the
// reader lends a flooding agent's socket to its strand, which then receives and decodes in turn.

#include <atomic>

#include "gatord/protocol/bytes.hpp"
#include "support/files/file.hpp"
#include "support/sockets/socket.hpp"
#include "support/text/units.hpp"

namespace gatord::net {

class SocketLoan {
 public:
  /// The strand's other jobs wait for this long at most.
  static constexpr support::Duration longest = std::chrono::milliseconds(10);

  /// Takes the descriptor out of the socket, since each of the agent's writes would wake the reader otherwise.
  explicit SocketLoan(sockets::Socket& socket);

  /// For the strand. The bytes are valid until this thread's next call. Empty once the loan is over.
  protocol::Bytes receive();

  // The rest is for the reader.
  void recall() { is_recalled_ = true; }
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  /// For when the strand is done. Gives the error that a read has taken from the socket, or 0.
  int give_back(sockets::Socket& socket);

 private:
  sockets::Socket::protocol_type protocol_;
  support::Descriptor descriptor_;
  support::Clock::time_point end_ = support::Clock::now() + longest;
  std::atomic<bool> is_recalled_ = false;
  int error_ = 0;
};

}  // namespace gatord::net
