#pragma once

#include "server/daemon/settings.hpp"

namespace gatord::daemon {

/// Serves until it is told to stop or enough agents have left, and gives the exit status.
int serve(Settings settings);

}  // namespace gatord::daemon
