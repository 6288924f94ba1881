#pragma once

#include <string>

#include "server/supervisor/supervisor.hpp"

namespace gatord::supervisor {

/// A server that is already running.
struct RemoteServer {
  std::string api;         ///< The path of its control socket, or `http://HOST:PORT`.
  std::string address;     ///< Where agents reach it from here.
  bool is_shared = false;  ///< It has the agents of other tests too.
  bool hides_token = false;
};

/// Runs a program as `run` does, for a test fixture that gives the verdict itself. Gives how that went, as JSON.
std::string run_against(const RemoteServer& server, const Launch& launch);

}  // namespace gatord::supervisor
