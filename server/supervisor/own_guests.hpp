#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>

#include "server/net/guests.hpp"
#include "server/supervisor/supervisor.hpp"
#include "support/files/file.hpp"

namespace gatord::supervisor {

/// Invites the descendants of this process. One that has gone before it is seen cannot be told from a stranger.
///
/// Arm NN aborts when its socket closes, so a stranger is never hung up on. What it sends is thrown away.
class OwnGuests : public net::Guests {
 public:
  /// In a network namespace of its own, nobody else can come.
  OwnGuests(Sockets wanted, bool is_isolated) : Guests(wanted), is_isolated_(is_isolated) {}
  /// Leaves each stranger that is still there to a `cat` of its own.
  ~OwnGuests() override;

  [[nodiscard]] bool is_invited(std::uint32_t process) override;
  void turn_away(support::Descriptor socket) override;
  /// Keeps the strangers from waiting for room.
  void drain_strangers();
  /// Why the program's data may not be whole: a process was turned away because it had gone, and can have been its own.
  [[nodiscard]] support::Failure failure(const Outcome& program) const;

 private:
  static constexpr std::size_t most_strangers = 256;

  bool is_isolated_;
  std::atomic<bool> has_missed_one_ = false;
  std::deque<std::uint32_t> invited_;  ///< The latest. Their further connections can be accepted after their end.
  std::mutex mutex_;
  std::deque<support::Descriptor> strangers_;
};

}  // namespace gatord::supervisor
