#pragma once

// Running a program in a session of a server that is another process.

#include <functional>
#include <string>

#include "server/control/remote_session.hpp"
#include "server/daemon/settings.hpp"
#include "server/supervisor/supervisor.hpp"

namespace gatord::supervisor {

/// `run --server`: prints what `run` would, and gives its exit status. `server` is as for control::Client.
int run_on_server(const std::string& server, const Launch& launch, const daemon::Settings& settings);

/// For a test fixture that gives the verdict itself. Gives how it went, as JSON. `extra` is for the program's
/// environment.
std::string run_for_fixture(const control::RemoteSession& session, const Launch& launch, const Variables& extra,
                            const std::function<void(pid_t)>& on_start);

}  // namespace gatord::supervisor
