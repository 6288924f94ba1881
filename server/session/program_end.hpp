#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/preloading/preload.hpp"
#include "support/error.hpp"

namespace gatord::session {

/// All that a supervisor knows once its program has ended.
struct ProgramEnd {
  std::string name{};
  int status = 0;  ///< For the supervisor to exit with, unless it is 0.
  support::Failure failure{};
  bool has_failed_by_itself = false;
  bool has_unseen_ends = false;  ///< A descendant can have ended without the supervisor's knowing.
  bool leaves_processes = false;
  std::uint64_t duration_ns = 0;
  mock::ProgramMemory peak_memory{};

  preloading::Account preload{};
  bool asks_for_annotations = false;
  /// A peer on a fixed socket had gone before it could be told whose it was.
  bool has_missed_a_peer = false;
  std::vector<std::string> fixed_addresses{};  ///< Those by which it was heard, beside the session's own.
  std::vector<std::string> taken_addresses{};  ///< The fixed sockets that another process had.

  /// Why its data may not be whole: the peer that was missed can have been its own.
  [[nodiscard]] support::Failure failure_by_missed_peer() const {
    if (!has_missed_a_peer || !has_unseen_ends) return std::nullopt;
    return "a static program ended before it could be told whose it was (use --isolate)";
  }
};

}  // namespace gatord::session
