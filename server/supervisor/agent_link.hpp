#pragma once

#include <chrono>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/conform/link.hpp"
#include "server/supervisor/process_tree.hpp"
#include "support/terminal/signals.hpp"
#include "support/text/units.hpp"

namespace gatord::supervisor {

struct LinkOptions {
  std::string listen;                ///< For an agent that connects by itself;
  std::vector<std::string> command;  ///< or else the program.
  Variables variables;
  bool on_armnn_socket = false;  ///< The program may also connect there.
  std::optional<support::Duration> start_timeout;
};

/// Thrown out of the link when one of the signals comes.
struct Interrupted : std::exception {
  explicit Interrupted(int number) : signal(number) {}
  int signal;
};

/// Listens before it returns. The link ends the program and all its descendants when it is destroyed.
std::unique_ptr<conform::Link> make_agent_link(LinkOptions options, support::Signals& signals);

}  // namespace gatord::supervisor
