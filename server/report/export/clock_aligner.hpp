#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gatord::report {

/// Puts timestamps of unrelated clocks on one axis.
///
/// A backend may stamp with the wall clock while Arm NN counts from boot, and a viewer would then show two dots fifty
/// years apart. So each source of timestamps joins the clock that is near its first one, or else starts a new clock,
/// which is moved to where the agent's work is. Durations never change, and neither does the first clock.
class ClockAligner {
 public:
  /// Remembers the clock of one source, such as a counter or a backend.
  struct Source {
    std::size_t clock = SIZE_MAX;
  };

  /// The next clock that starts is moved to the start of the trace.
  void begin_agent() { agent_time_ = clocks_.empty() ? 0 : clocks_.front().placed_origin; }

  std::uint64_t place(Source& source, std::uint64_t timestamp);

  [[nodiscard]] std::size_t moved_clocks() const { return clocks_.empty() ? 0 : clocks_.size() - 1; }

 private:
  struct Clock {
    std::uint64_t origin;
    std::uint64_t placed_origin;
    std::uint64_t lowest;
    std::uint64_t highest;

    [[nodiscard]] bool reaches(std::uint64_t timestamp, std::uint64_t margin) const;
  };

  std::vector<Clock> clocks_;
  std::uint64_t agent_time_ = 0;
};

}  // namespace gatord::report
