#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace gatord::support {

using Duration = std::chrono::nanoseconds;
using Clock = std::chrono::steady_clock;

/// Nanoseconds on CLOCK_MONOTONIC_RAW, which is the clock of the protocols' timestamps.
std::uint64_t raw_clock_ns();

/// The time after `duration`, or the end of time if that is too far.
inline Clock::time_point deadline_after(Duration duration) {
  const Clock::time_point now = Clock::now();
  return duration >= Clock::time_point::max() - now ? Clock::time_point::max()
                                                    : now + std::max(duration, Duration::zero());
}

/// For a system call's timeout. Zero once the deadline has passed.
timespec time_left(Clock::time_point deadline);

/// A finite decimal number that fills the whole text.
std::optional<long double> parse_number(std::string_view text);

/// The length of `ns`, `us`, `ms`, `s`, `min` or `h`, in any letter case.
std::optional<Duration> parse_time_unit(std::string_view unit);

/// "10ms" or "1.5 s", up to ten years. A bare number counts in `bare_unit`, and is refused without one.
std::optional<Duration> parse_duration(std::string_view text, std::optional<Duration> bare_unit);

/// The bytes of `B`, `kB`, `MB`, `GB`, `KiB`, `MiB` or `GiB`, in any letter case.
std::optional<std::uint64_t> parse_size_unit(std::string_view unit);

/// "200MiB" or "1.5 GB", in bytes. It needs its unit.
std::optional<long double> parse_size(std::string_view text);

/// For options, where a bare number is seconds. Throws with the reason.
Duration duration_option(std::string_view text);

/// For options: a whole number in a range, which may end in `KiB`, `MiB` or `GiB`. Throws with the reason.
std::uint64_t count_option(std::string_view text, std::uint64_t least, std::uint64_t most);

/// For options: a number that is not negative. Throws with the reason.
double number_option(std::string_view text);

/// Three or four significant digits, and a unit that suits them.
std::string format_ns(long double nanoseconds);
inline std::string format_duration(Duration duration) { return format_ns(static_cast<long double>(duration.count())); }

/// In KiB, MiB or GiB, with one decimal.
std::string format_size(long double bytes);

/// Whole numbers exactly, others to about six significant digits.
std::string format_number(long double value);

std::string format_percent(double part, double whole);

}  // namespace gatord::support
