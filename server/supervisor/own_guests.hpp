#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <optional>

#include "server/net/guests.hpp"
#include "server/net/socket_drain.hpp"
#include "support/files/file.hpp"

namespace gatord::supervisor {

/// Invites the descendants of this process. One that has gone before it is seen cannot be told from another program.
///
/// Arm NN aborts when its socket closes, so another program is never hung up on. What it sends is thrown away.
class OwnGuests : public net::Guests {
 public:
  /// In a network namespace of its own, nobody else can come.
  OwnGuests(Sockets wanted, bool is_isolated) : Guests(wanted), is_isolated_(is_isolated) {}

  [[nodiscard]] bool is_invited(std::uint32_t process) override;
  void turn_away(support::Descriptor socket) override;
  /// Whether a process was turned away because it had gone.
  [[nodiscard]] bool has_missed_one() const { return has_missed_one_; }

 private:
  bool is_isolated_;
  std::atomic<bool> has_missed_one_ = false;
  std::deque<std::uint32_t> invited_;  ///< The latest. Their further connections can be accepted after their end.
  std::optional<net::SocketDrain> other_programs_;
};

}  // namespace gatord::supervisor
