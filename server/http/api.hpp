#pragma once

#include <functional>
#include <optional>
#include <string>

#include "server/http/message.hpp"
#include "server/net/server.hpp"

namespace gatord::http {

/// What only the program around the server can do. Workers call these.
struct Program {
  struct Stop {
    bool flushed;
    bool hung_up;  ///< On an agent.
  };

  /// Connected agents get that long to leave.
  std::function<void(support::Duration)> request_stop;
  /// Empty until it has tried to flush its outputs.
  std::function<std::optional<Stop>()> stopped;
  /// Gives what it did, or throws why not.
  std::function<std::string()> reload;
};

/// The routes, without sockets. The control socket and the TCP port serve the same ones.
Handler make_api(net::Server& server, Program program);

}  // namespace gatord::http
