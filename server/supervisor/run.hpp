#pragma once

#include "server/daemon/settings.hpp"
#include "server/script/command.hpp"
#include "server/supervisor/capture.hpp"
#include "server/supervisor/supervisor.hpp"

namespace gatord::supervisor {

/// Runs a program against a server of its own, prints the verdict, and gives the exit status.
int run(const Launch& launch, daemon::Settings settings, const Capture& capture = {});

/// Warns of a command file that has nothing to do.
void warn_of_idle_file(const script::Script& script, const std::string& path);

}  // namespace gatord::supervisor
