#pragma once

// A device's clock is read at both ends of each inference. So its offset is always fresh, and its rate is measured over
// the very time that is converted. Nothing is kept between inferences, where a device may stop or reset its clock.

#include <cstdint>

#include "gatord/agent.hpp"
#include "support/error.hpp"

namespace gatord::agent::detail {

/// One moment on both clocks.
struct ClockPair {
  std::uint64_t ticks = 0;
  std::uint64_t ns = 0;
  std::uint64_t error_ns = 0;  ///< The moment can be this much sooner or later.
};

ClockPair read_both(const DeviceClock& clock);
/// It takes about a millisecond, or 200 ticks. Throws std::invalid_argument if a second is not enough.
double measure_hertz(const DeviceClock& clock);

class ClockConversion {
 public:
  /// The clock has its `hertz`.
  ClockConversion(const DeviceClock& clock, ClockPair start, ClockPair end);

  /// Why the ticks do not tell the time, if they do not.
  [[nodiscard]] const support::Failure& failure() const { return failure_; }
  [[nodiscard]] std::uint64_t duration_ns() const { return duration_ns_; }
  /// From the start. Ticks from outside the two readings give a time outside them.
  [[nodiscard]] long double ns_of(std::uint64_t ticks) const;

 private:
  std::uint64_t mask_;
  std::uint64_t start_ticks_;
  std::uint64_t ticks_;
  std::uint64_t duration_ns_;
  long double ns_per_tick_;
  support::Failure failure_;
};

}  // namespace gatord::agent::detail
