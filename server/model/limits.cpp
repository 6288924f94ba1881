#include "gatord/mock/limits.hpp"

#include <fmt/format.h>

#include "support/error.hpp"

namespace gatord::mock {

void check_limits(const Limits& limits) {
  const auto check = [](const char* name, auto value, auto least, auto most) {
    if (std::cmp_less(value, least) || std::cmp_greater(value, most))
      throw support::Error(fmt::format("Limits::{} is {}, and must be from {} to {}", name, value, least, most));
  };
  constexpr auto most_entries = INT64_MAX >> 16;
  constexpr auto ten_years_ns = std::chrono::nanoseconds(std::chrono::years(10)).count();
  check("max_packet", limits.max_packet, 64, UINT32_MAX);
  check("max_counters", limits.max_counters, 1, SIZE_MAX);
  check("max_entities", limits.max_entities, 16, most_entries);
  check("max_labels", limits.max_labels, 64, most_entries);
  check("max_findings", limits.max_findings, 1, SIZE_MAX);
  check("max_recording", limits.max_recording, 1024, UINT64_MAX);
  check("max_agents", limits.max_agents, 1, SIZE_MAX);
  check("keep_agents", limits.keep_agents, 1, SIZE_MAX);
  check("handshake_timeout", limits.handshake_timeout.count(), 1, 2 * ten_years_ns);
  check("session_timeout", limits.session_timeout.count(), 1, 2 * ten_years_ns);
  check("peer_timeout", limits.peer_timeout.count(), 1, INT64_MAX);
}

}  // namespace gatord::mock
