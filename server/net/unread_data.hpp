#pragma once

// An answer that is given at once must rest on all that its agents had sent. Some of that can still lie in a socket.

#include <cstdint>
#include <map>

#include "gatord/mock/snapshot.hpp"

namespace gatord::net {

/// Follows what was unread at its first `update`, until the server has read it.
class UnreadData {
 public:
  /// The agents that have bytes in their sockets, and how many bytes of each were read before.
  using Progress = std::map<mock::AgentId, std::uint64_t>;

  void update(const Progress& now);
  [[nodiscard]] bool is_read() const { return has_begun_ && at_first_.empty(); }
  /// One that is still behind. Only for after an `update`, while `is_read` is false.
  [[nodiscard]] mock::AgentId agent() const { return at_first_.begin()->first; }

 private:
  bool has_begun_ = false;
  Progress at_first_;
};

}  // namespace gatord::net
