#pragma once

#include "server/daemon/settings.hpp"
#include "server/supervisor/supervisor.hpp"

namespace gatord::supervisor {

/// Runs a program against a server of its own, prints the verdict, and gives the exit status.
int run(const Launch& launch, daemon::Settings settings);

}  // namespace gatord::supervisor
