#include "client-sim/agent/library/tally.hpp"

#include <algorithm>
#include <utility>

#include "gatord/protocol/capture.hpp"

namespace gatord::agent::detail {

support::Failure Tally::doubt_of(Reading reading) const {
  if (width_ == 0 && reading.value < last_.value && last_.value >> 31 == 1)
    return "went down from just under 2^32, which may be a wrap or a reset; give it a width";
  // A burst at the start must not pass for the usual rate.
  constexpr std::uint64_t shortest_average_ns = 1'000'000'000;
  const double events_per_ns = events_ / static_cast<double>(std::max(last_.ns - began_ns_, shortest_average_ns));
  if (wraps() && events_per_ns * static_cast<double>(reading.ns - last_.ns) > static_cast<double>(mask_of(width_)))
    return "was not read for so long that it may have gone all the way round";
  return std::nullopt;
}

support::Failure Tally::add(Reading reading, std::size_t room) {
  using protocol::part_value;
  reading.ns = std::max(reading.ns, last_.ns);
  support::Failure doubt = doubt_of(reading);
  const Reading before = std::exchange(last_, reading);
  const bool was_reset = !wraps() && reading.value < before.value;
  const std::uint64_t step = was_reset ? reading.value : (reading.value - before.value) & mask_of(width_);
  events_ += static_cast<double>(step);

  const std::uint64_t rest = rest_ + step % part_value;
  const std::uint64_t parts = step / part_value + rest / part_value;
  if (parts > room) doubt = "has more unsent events than the library keeps";
  if (doubt || is_unknown_) {
    is_unknown_ = true;
    parts_ = std::vector<std::uint64_t>();
    return doubt;
  }
  // Between two readings, the events are taken to come evenly.
  const auto ns_per_event = static_cast<long double>(reading.ns - before.ns) / std::max<std::uint64_t>(step, 1);
  for (std::uint64_t part = 1; part <= parts; ++part)
    parts_.push_back(before.ns + static_cast<std::uint64_t>(ns_per_event * (part * part_value - rest_)));
  rest_ = rest % part_value;
  return std::nullopt;
}

std::uint32_t Tally::take() {
  const auto value = is_unknown_ ? protocol::saturated_value : static_cast<std::uint32_t>(rest_);
  parts_ = std::vector<std::uint64_t>();
  rest_ = 0;
  is_unknown_ = false;
  return value;
}

}  // namespace gatord::agent::detail
