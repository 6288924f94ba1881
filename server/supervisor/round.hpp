#pragma once

// One run of each of the two commands that are compared. Each has a `gatord-mock run` of its own.

#include <array>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/supervisor/supervisor.hpp"

namespace gatord::supervisor {

struct Round {
  struct Side {
    std::string command;               ///< For the shell.
    std::vector<std::string> options;  ///< Of `run`.
    std::filesystem::path output;      ///< Gets all that it prints.
  };
  std::array<Side, 2> sides;  ///< In the order of their starts.
  bool sets_clock = false;
  bool is_at_once = false;
  std::filesystem::path habits{};  ///< If it is given, the clock library describes the programs there.
};

struct RoundEnd {
  bool timed_out = false;
  std::optional<std::size_t> failed_side{};
  int interruption = 0;  ///< The status to exit with, after a signal.
};

/// Calls `on_tick` several times a second.
RoundEnd run_round(const Round& round, support::Duration timeout, support::Signals& signals,
                   const std::function<void()>& on_tick);

}  // namespace gatord::supervisor
