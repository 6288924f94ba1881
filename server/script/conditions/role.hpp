#pragma once

#include <cstdint>

#include "gatord/mock/snapshot.hpp"

namespace gatord::script {

/// What an agent can answer for, which its source decides. These are bits, so that a set of them fits in one.
struct Role {
  using Set = std::uint8_t;

  static constexpr Set pipe = 1;
  static constexpr Set annotate = 2;
  static constexpr Set profiler = 4;
  static constexpr Set apc = 8;
  static constexpr Set captured = 16;        ///< A pipe agent in a capture, whose counters are another agent's.
  static constexpr Set captured_alone = 32;  ///< The same in a capture without counters. It answers for their lack.
  static constexpr Set any = 63;

  static constexpr Set of(mock::Protocol speaks, mock::Captured from = mock::Captured::no) {
    if (from != mock::Captured::no) return from == mock::Captured::with_counters ? captured : captured_alone;
    return static_cast<Set>(1U << static_cast<unsigned>(speaks));
  }
  static Set of(const mock::Agent& agent) { return of(agent.speaks, agent.captured); }
};

}  // namespace gatord::script
