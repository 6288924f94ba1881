#pragma once

// A program that the preload library cannot lead to its session's address comes to the server's fixed sockets. The
// system says which process that is, and whose descendant. It belongs to the reader's thread.

#include <cstdint>
#include <deque>
#include <list>
#include <utility>

#include "support/files/processes.hpp"

namespace gatord::net {

class Roster;

class Claims {
 public:
  static constexpr std::size_t most_of_one_owner = 64;

  /// Gives that process and its descendants to `owner`. The nearest claimed ancestor counts, and the latest claim on
  /// it. False if this server cannot see the process. Throws if the owner has too many claims.
  bool add(support::ProcessId process, Roster& owner);
  void drop(const Roster& owner);

  /// Null if it is nobody's.
  Roster* owner_of(std::uint32_t process);
  [[nodiscard]] bool has_living_process(const Roster& owner) const;
  /// How many peers had gone before it could be told whose they were.
  [[nodiscard]] std::uint64_t missed() const { return missed_; }

 private:
  std::list<std::pair<support::ProcessId, Roster*>> claims_;  ///< The latest first.
  /// The latest peers. Their further connections can be accepted after their end.
  std::deque<std::pair<std::uint32_t, Roster*>> known_;
  std::uint64_t missed_ = 0;
};

}  // namespace gatord::net
