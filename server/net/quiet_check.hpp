#pragma once

// Tells whether a TCP reset can have lost data. The system discards what an agent has written and not yet sent, and it
// holds data back while earlier data is unacknowledged or the receiver has no room. So nothing was held back if, some
// time after we had read and acknowledged everything, the connection was still open and silent. Whatever is written
// after that is sent at once.
//
// It has no socket and no clock: it is told the time, and answers with actions.

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "support/text/units.hpp"

namespace gatord::net {

class QuietCheck {
 public:
  using Time = support::Clock::time_point;
  /// Long enough for data that an acknowledgement sets free to arrive, on one machine.
  static constexpr support::Duration round_trip = std::chrono::milliseconds(10);

  explicit QuietCheck(Time connected) : connected_(connected) {}

  void on_data(Time now) {
    // Looks cost time, so an agent that has streamed for a while gets fewer.
    using std::chrono::milliseconds;
    due_ = now + std::clamp<support::Duration>((now - connected_) / 8, milliseconds(2), milliseconds(100));
    step_ = Step::unacknowledged;
  }

  /// For a read that began at `now`, and found the connection open and empty. True if we have to acknowledge now.
  bool on_silence(Time now) {
    if (now < due_) return false;
    if (step_ == Step::unacknowledged) return true;
    step_ = Step::quiet;
    due_ = Time::max();
    return false;
  }

  void on_acknowledged(Time now) {
    step_ = Step::acknowledged;
    due_ = now + round_trip;
  }

  [[nodiscard]] Time next_look() const { return due_; }
  [[nodiscard]] bool holds_nothing_back() const { return step_ == Step::quiet; }

 private:
  enum class Step : std::uint8_t { unacknowledged, acknowledged, quiet };

  Time connected_;
  Time due_ = Time::max();
  Step step_ = Step::unacknowledged;
};

}  // namespace gatord::net
