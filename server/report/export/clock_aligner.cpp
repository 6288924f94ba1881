#include "server/report/export/clock_aligner.hpp"

#include <algorithm>
#include <cstddef>

namespace gatord::report {
namespace {

constexpr std::uint64_t second = 1'000'000'000;
constexpr std::uint64_t near = 10 * second;
/// A source that is silent for longer than this is taken to have had its clock set.
constexpr std::uint64_t longest_silence = 3600 * second;
/// Perfetto's timestamps are signed, and room is left for a span's duration.
constexpr std::uint64_t latest = std::uint64_t{1} << 62;
constexpr std::size_t most_clocks = 256;

}  // namespace

bool ClockAligner::Clock::reaches(std::uint64_t timestamp, std::uint64_t margin) const {
  const std::uint64_t distance = timestamp < lowest ? lowest - timestamp : timestamp - std::min(timestamp, highest);
  return distance <= margin && (timestamp >= origin || origin - timestamp <= placed_origin);
}

std::uint64_t ClockAligner::place(Source& source, std::uint64_t timestamp) {
  if (source.clock >= clocks_.size() || !clocks_[source.clock].reaches(timestamp, longest_silence)) {
    const auto found =
        std::ranges::find_if(clocks_, [&](const Clock& clock) { return clock.reaches(timestamp, near); });
    source.clock = static_cast<std::size_t>(found - clocks_.begin());
    if (found == clocks_.end()) {
      if (clocks_.size() == most_clocks) return agent_time_;
      const std::uint64_t unmoved = timestamp < latest ? timestamp : longest_silence;
      clocks_.push_back({timestamp, clocks_.empty() ? unmoved : agent_time_, timestamp, timestamp});
    }
  }
  Clock& clock = clocks_[source.clock];
  clock.lowest = std::min(clock.lowest, timestamp);
  clock.highest = std::max(clock.highest, timestamp);
  return agent_time_ = std::min(clock.placed_origin + (timestamp - clock.origin), latest);
}

}  // namespace gatord::report
