#pragma once

#include <cstdint>
#include <deque>
#include <mutex>

#include "server/net/guests.hpp"
#include "support/files/file.hpp"

namespace gatord::supervisor {

/// Invites the descendants of this process.
///
/// Arm NN aborts when its socket closes, so a stranger is never hung up on. What it sends is thrown away.
class OwnGuests : public net::Guests {
 public:
  using Guests::Guests;
  /// Leaves each stranger that is still there to a `cat` of its own.
  ~OwnGuests() override;

  [[nodiscard]] bool is_invited(std::uint32_t process) override;
  void turn_away(support::Descriptor socket) override;
  /// Keeps the strangers from waiting for room.
  void drain_strangers();

 private:
  static constexpr std::size_t most_strangers = 256;

  std::mutex mutex_;
  std::deque<std::uint32_t> stranger_ids_;
  std::deque<support::Descriptor> strangers_;
};

}  // namespace gatord::supervisor
