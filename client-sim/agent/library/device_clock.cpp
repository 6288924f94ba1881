#include "client-sim/agent/library/device_clock.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <stdexcept>
#include <thread>

#include <fmt/format.h>

#include "client-sim/agent/library/tally.hpp"

namespace gatord::agent::detail {
namespace {

/// Under `compare`, the C library's clock stops while a thread waits for a core. A device's clock does not.
std::uint64_t kernel_clock_ns() {
  timespec time{};
  ::syscall(SYS_clock_gettime, CLOCK_MONOTONIC_RAW, &time);
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(time.tv_nsec);
}

}  // namespace

ClockPair read_both(const DeviceClock& clock) {
  // A reading that was interrupted says little, so the closest of a few is taken.
  constexpr int most_tries = 3;
  constexpr std::uint64_t small_error_ns = 2'000;
  ClockPair best{.error_ns = UINT64_MAX};
  for (int i = 0; i < most_tries && best.error_ns > small_error_ns; ++i) {
    const std::uint64_t before = kernel_clock_ns();
    const std::uint64_t ticks = clock.read();
    const std::uint64_t error_ns = (kernel_clock_ns() - before) / 2;
    if (error_ns < best.error_ns) best = {ticks, before + error_ns, error_ns};
  }
  return best;
}

double measure_hertz(const DeviceClock& clock) {
  // It stops once the ticks and the readings are both good for half a percent.
  constexpr std::uint64_t parts = 200;
  constexpr std::uint64_t longest_ns = 1'000'000'000;
  const ClockPair first = read_both(clock);
  ClockPair last = first;
  std::uint64_t ticks = 0;
  while (last.ns - first.ns < longest_ns) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const ClockPair next = read_both(clock);
    ticks += (next.ticks - last.ticks) & mask_of(clock.width);
    last = next;
    const std::uint64_t ns = last.ns - first.ns;
    if (ticks >= parts && ns >= parts * (first.error_ns + last.error_ns))
      return static_cast<double>(ticks) * 1e9 / static_cast<double>(ns);
  }
  throw std::invalid_argument("the rate of the device's clock could not be measured; give it as hertz");
}

ClockConversion::ClockConversion(const DeviceClock& clock, ClockPair start, ClockPair end)
    : mask_(mask_of(clock.width)),
      start_ticks_(start.ticks),
      ticks_((end.ticks - start.ticks) & mask_),
      duration_ns_(end.ns - start.ns) {
  // The nominal rate stands unless the readings prove another. Those of a short inference cannot.
  const auto ticks = static_cast<long double>(ticks_);
  const auto duration = static_cast<long double>(duration_ns_);
  const auto error = static_cast<long double>(start.error_ns + end.error_ns);
  const long double nominal = 1e9L / clock.hertz;
  ns_per_tick_ = std::max(nominal, (duration - error) / (ticks + 1));
  if (ticks > 1) ns_per_tick_ = std::min(ns_per_tick_, (duration + error) / (ticks - 1));
  constexpr long double most_drift = 1.05L;
  if (ns_per_tick_ > nominal * most_drift || ns_per_tick_ < nominal / most_drift)
    failure_ = fmt::format("the device's clock ran at {:.0f} Hz during an inference, and not at {:.0f} Hz",
                           static_cast<double>(ticks * 1e9L / duration), clock.hertz);
}

long double ClockConversion::ns_of(std::uint64_t ticks) const {
  const std::uint64_t since_start = (ticks - start_ticks_) & mask_;
  const long double later = ns_per_tick_ * since_start;
  if (since_start <= ticks_) return std::min<long double>(later, duration_ns_);
  const std::uint64_t until_start = (start_ticks_ - ticks) & mask_;
  return since_start - ticks_ < until_start ? later : -ns_per_tick_ * until_start;
}

}  // namespace gatord::agent::detail
