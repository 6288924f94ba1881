#pragma once

// What gatord's command line adds to a run: an end that is not the program's, and runs without a program.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/daemon/service.hpp"
#include "support/error.hpp"
#include "support/terminal/signals.hpp"
#include "support/text/units.hpp"

namespace gatord::supervisor {

struct Capture {
  /// Unlike a timeout, it is an end that was asked for. Agents are judged on what they have sent until then.
  support::Duration length = support::Duration::max();
  bool ends_with_processes = true;
  /// For when the recordings are complete, and the verdict is not. It gives what is to fail the run.
  std::function<support::Failure(const mock::Snapshot&)> conclude{};
};

/// Processes that something else starts.
struct Watched {
  std::vector<std::uint32_t> pids{};
  std::string name{};  ///< The capture's time runs from when it appears.
};

/// Serves until the deadline, a signal to stop, or `is_over`, and then ends all connections on purpose.
void serve_until(support::Clock::time_point deadline, daemon::Service& service, support::Signals& signals,
                 const std::function<bool()>& is_over = {});

/// Takes the agents that come to gatord's sockets, prints the verdict, and gives the exit status.
int capture_others(const Watched& watched, daemon::Settings settings, const Capture& capture);

}  // namespace gatord::supervisor
