#include "support/text/units.hpp"

#include <cmath>
#include <ctime>
#include <utility>

#include <fmt/format.h>

#include "support/error.hpp"
#include "support/text/text.hpp"

namespace gatord::support {
namespace {

using namespace std::chrono_literals;

/// Splits "10 ms" into its number and its unit.
std::pair<std::string_view, std::string_view> split_unit(std::string_view text) {
  text = trim(text);
  const std::size_t end = text.find_last_of("0123456789.") + 1;
  return {text.substr(0, end), trim(text.substr(end))};
}

}  // namespace

std::uint64_t raw_clock_ns() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC_RAW, &now);
  return static_cast<std::uint64_t>(now.tv_sec * std::int64_t{1'000'000'000} + now.tv_nsec);
}

timespec time_left(Clock::time_point deadline) {
  const Duration left = std::max<Duration>(deadline - Clock::now(), 0s);
  return {.tv_sec = left / 1s, .tv_nsec = (left % 1s).count()};
}

std::optional<long double> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (const auto whole = parse_integer<std::uint64_t>(text)) return static_cast<long double>(*whole);
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc{} || result.ptr != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<Duration> parse_time_unit(std::string_view unit) {
  const std::string name = lower(unit);
  if (name == "ns") return 1ns;
  if (name == "us" || name == "\u00b5s" || name == "\u03bcs") return 1us;
  if (name == "ms") return 1ms;
  if (name == "s") return 1s;
  if (name == "m" || name == "min") return 1min;
  if (name == "h") return 1h;
  return std::nullopt;
}

std::optional<Duration> parse_duration(std::string_view text, std::optional<Duration> bare_unit) {
  // Far enough from the clock's limit that sums of deadlines cannot overflow.
  constexpr Duration longest = 24h * 3650;
  const auto [digits, unit_name] = split_unit(text);
  const auto number = parse_number(digits);
  const auto unit = unit_name.empty() ? bare_unit : parse_time_unit(unit_name);
  if (!number || !unit || *number < 0) return std::nullopt;
  const long double nanoseconds = *number * static_cast<long double>(unit->count());
  if (nanoseconds > static_cast<long double>(longest.count())) return std::nullopt;
  return Duration(std::llround(nanoseconds));
}

std::optional<std::uint64_t> parse_size_unit(std::string_view unit) {
  const std::string name = lower(unit);
  if (name == "b") return 1;
  if (name == "kb") return 1'000;
  if (name == "mb") return 1'000'000;
  if (name == "gb") return 1'000'000'000;
  if (name == "kib") return 1U << 10;
  if (name == "mib") return 1U << 20;
  if (name == "gib") return 1U << 30;
  return std::nullopt;
}

std::optional<long double> parse_size(std::string_view text) {
  const auto [digits, unit_name] = split_unit(text);
  const auto number = parse_number(digits);
  const auto unit = parse_size_unit(unit_name);
  if (!number || !unit || *number < 0) return std::nullopt;
  return *number * static_cast<long double>(*unit);
}

std::string format_size(long double bytes) {
  if (bytes < 0x1p20L) return fmt::format("{:.1f} KiB", bytes / 0x1p10L);
  return bytes < 0x1p30L ? fmt::format("{:.1f} MiB", bytes / 0x1p20L) : fmt::format("{:.1f} GiB", bytes / 0x1p30L);
}

Duration duration_option(std::string_view text) {
  if (const auto duration = parse_duration(text, 1s)) return *duration;
  throw Error(fmt::format("\"{}\" is not a duration such as 500ms, 30s or 5min", text));
}

std::uint64_t count_option(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto [digits, unit_name] = split_unit(text);
  const std::string unit = lower(unit_name);
  const auto number = parse_integer<std::uint64_t>(digits);
  const int shift = unit == "kib" ? 10 : unit == "mib" ? 20 : unit == "gib" ? 30 : 0;
  if (!number || (shift == 0 && !unit.empty()) || *number > most >> shift || *number << shift < least) {
    throw Error(fmt::format("\"{}\" is not a whole number from {} to {}", text, least, most));
  }
  return *number << shift;
}

double number_option(std::string_view text) {
  const auto number = parse_number(text);
  if (!number || *number < 0) throw Error(fmt::format("\"{}\" is not a number of 0 or more", text));
  return static_cast<double>(*number);
}

std::string format_ns(long double nanoseconds) {
  const auto value = static_cast<double>(nanoseconds);
  if (value < 1e3) return fmt::format("{:.0f} ns", value);
  const double scale = value < 1e6 ? 1e3 : value < 1e9 ? 1e6 : 1e9;
  const char* unit = value < 1e6 ? "us" : value < 1e9 ? "ms" : "s";
  return fmt::format("{:.{}f} {}", value / scale, value / scale < 100 ? 2 : 1, unit);
}

std::string format_number(long double value) {
  if (std::fabs(value) < 1e21L && (value == std::floor(value) || std::fabs(value) >= 1e5L)) {
    return fmt::format("{:.{}f}", value + 0.0L, value == std::floor(value) ? 0 : 1);
  }
  return fmt::format("{:.6g}", static_cast<double>(value));
}

std::string format_percent(double part, double whole) {
  return whole > 0 ? fmt::format("{:.1f}%", 100 * part / whole) : "-";
}

}  // namespace gatord::support
