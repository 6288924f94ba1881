#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "server/daemon/settings.hpp"
#include "support/text/units.hpp"

namespace gatord::supervisor {

struct RunOptions {
  bool preload = false;
  std::string preload_library;
  bool isolate = false;
  std::optional<support::Duration> timeout;
  support::Duration linger = std::chrono::seconds(2);
  std::vector<std::string> command;
};

/// Runs a program against a server, prints the verdict, and gives the exit status.
int run(const RunOptions& options, daemon::Settings settings);

}  // namespace gatord::supervisor
