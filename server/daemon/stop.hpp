#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "support/text/units.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::daemon {

/// When a server that was asked to stop does so. It has no clock of its own. Any thread may use it.
class Stop {
 public:
  using Time = support::Clock::time_point;
  /// Arm NN cannot go on with another server, so it gets this long to finish unless the request has a time.
  static constexpr std::chrono::seconds usual_wait{10};

  struct Peers {
    bool any = false;
    std::uint64_t of_armnn = 0;
    bool has_run = false;  ///< A `run --server` is under way. It is waited for as Arm NN is.
  };

  /// With a time, it waits for every agent. A later request can only bring the stop nearer. Gives whether it did.
  bool request(std::optional<support::Duration> wait, Time now);
  [[nodiscard]] bool is_requested() const;
  /// When it stops whoever is connected. The end of time before any request.
  [[nodiscard]] Time deadline() const;
  [[nodiscard]] bool is_due(Peers peers, Time now) const;

 private:
  mutable support::Mutex mutex_;
  std::optional<Time> deadline_ GATORD_GUARDED_BY(mutex_);
  bool waits_for_all_ GATORD_GUARDED_BY(mutex_) = true;
};

}  // namespace gatord::daemon
