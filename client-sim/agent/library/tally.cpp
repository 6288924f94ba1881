#include "client-sim/agent/library/tally.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <utility>

#include "gatord/protocol/capture.hpp"

namespace gatord::agent::detail {

support::Failure Tally::doubt_reset(std::uint64_t fallen_from) {
  constexpr unsigned most_resets = 9;
  if (width_ != 0) return std::nullopt;
  resets_ = std::min(resets_, most_resets) + 1;
  const auto bits = static_cast<unsigned>(std::bit_width(fallen_from));
  if (bits >= 16 && bits % 8 == 0)
    return "went down from just under 2^" + std::to_string(bits) + ", which may be a wrap or a reset; give it a width";
  if (resets_ > most_resets) return "keeps going down, as a register does that wraps; give it a width";
  return std::nullopt;
}

support::Failure Tally::doubt_wraps(Reading before, std::uint64_t step) {
  const std::uint64_t mask = mask_of(width_);
  if (last_.value > mask) return "has a value that does not fit in its width";
  if (last_.value < before.value && step > mask / 2)
    return "went down by less than half its range, so it was reset, is read too seldom, or has a smaller width";

  // A gap hides the rate inside it, so it is weighed with the rates before and after. A stretch is long enough that
  // one step does not pass for a rate.
  constexpr std::uint64_t stretch_ns = 100'000'000;
  const auto rate_of = [](const Stretch& some) {
    return some.events / static_cast<double>(some.ns < stretch_ns ? stretch_ns : some.ns);
  };
  const double rate_before = std::max(rate_of(earlier_), rate_of(current_));
  const std::uint64_t gap_ns = last_.ns - before.ns;
  current_ = {current_.events + static_cast<double>(step), current_.ns + gap_ns,
              std::max(current_.longest_gap_ns, gap_ns)};
  const double most_events = std::max(rate_before, rate_of(current_)) *
                             static_cast<double>(std::max(earlier_.longest_gap_ns, current_.longest_gap_ns));
  if (current_.ns >= stretch_ns) earlier_ = std::exchange(current_, {});
  if (most_events <= static_cast<double>(mask)) return std::nullopt;
  earlier_.longest_gap_ns = 0;
  current_.longest_gap_ns = 0;
  return "was not read for so long that it may have gone all the way round";
}

support::Failure Tally::add(Reading reading, std::size_t room) {
  using protocol::part_value;
  reading.ns = std::max(reading.ns, last_.ns);
  const Reading before = std::exchange(last_, reading);
  const bool was_reset = !wraps() && reading.value < before.value;
  const std::uint64_t step = was_reset ? reading.value : (reading.value - before.value) & mask_of(width_);
  support::Failure doubt;
  if (wraps()) doubt = doubt_wraps(before, step);
  if (was_reset) doubt = doubt_reset(before.value);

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
