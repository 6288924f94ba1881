#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/preloading/preload.hpp"
#include "server/session/program_end.hpp"
#include "server/supervisor/process_tree.hpp"
#include "support/error.hpp"
#include "support/terminal/signals.hpp"
#include "support/text/units.hpp"

namespace gatord::supervisor {

/// What to run, and how.
struct Launch {
  std::vector<std::string> command;
  preloading::Use preload = preloading::Use::automatic;
  std::string preload_library;  ///< Empty for the one that came with this program.
  bool is_isolated = false;
  std::optional<support::Duration> timeout;
  support::Duration linger = std::chrono::seconds(2);
  /// A signal that cancels is its test's way to stop the program: it goes to every process, and obeying is no failure.
  bool is_of_fixture = false;

  [[nodiscard]] std::string program_name() const;
  [[nodiscard]] std::filesystem::path library() const;
};

/// One of the libraries that came with this program, such as "preload".
std::filesystem::path own_library(const std::string& name);

inline constexpr const char* stopped_from_outside = "stopped through its control socket";

/// What the supervisor asks of the server. Whoever changes an answer must wake the supervisor's `signals`.
struct ServerLink {
  std::function<void(pid_t program)> on_start = [](pid_t /*program*/) {};
  /// Takes in the connections that wait.
  std::function<void()> catch_up = [] {};
  /// Asked once the program has ended: whether some of its agents are connected, or more must come.
  std::function<bool()> awaits_agents = [] { return false; };
  std::function<bool()> has_to_stop = [] { return false; };
  /// When `has_to_stop` turns true by itself.
  std::function<support::Clock::time_point()> stop_deadline = [] { return support::Clock::time_point::max(); };
};

/// The supervisor fills in all that it can know by itself.
struct Outcome : session::ProgramEnd {
  bool timed_out = false;
  int fatal_signal = 0;
  bool is_cancelled = false;
};

/// The signals that `supervise` needs.
std::vector<int> supervised_signals();

/// Starts the program, and watches it until it has ended and its agents have left. It passes signals on.
Outcome supervise(const Launch& launch, const Variables& variables, support::Signals& signals,
                  const ServerLink& server);

}  // namespace gatord::supervisor
