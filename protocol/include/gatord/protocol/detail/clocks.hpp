#pragma once

// What the times of a timeline must keep to. The server checks it, and gatord::agent follows it.

#include <algorithm>
#include <cstdint>

namespace gatord::protocol {

/// How long before its connection a span may have begun.
inline constexpr std::uint64_t longest_head_start_ns = 30'000'000'000;

/// How far a layer may stick out of an inference that long, since no two clocks agree exactly.
constexpr std::uint64_t clock_slack_ns(std::uint64_t inference_ns) { return 100'000 + inference_ns / 100; }

/// From the earliest start to the latest end of some spans. That of none lies inside any inference.
struct Extent {
  std::uint64_t start_ns = UINT64_MAX;
  std::uint64_t end_ns = 0;

  constexpr void include(Extent other) { *this = {std::min(start_ns, other.start_ns), std::max(end_ns, other.end_ns)}; }
};

constexpr bool lies_inside(Extent layers, Extent inference) {
  const std::uint64_t slack = clock_slack_ns(inference.end_ns - inference.start_ns);
  const bool is_early = layers.start_ns < inference.start_ns && inference.start_ns - layers.start_ns > slack;
  const bool is_late = layers.end_ns > inference.end_ns && layers.end_ns - inference.end_ns > slack;
  return !is_early && !is_late;
}

}  // namespace gatord::protocol
