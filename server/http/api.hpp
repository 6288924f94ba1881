#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "server/http/message.hpp"
#include "server/http/session_routes.hpp"
#include "server/net/server.hpp"

namespace gatord::http {

/// What only the program around the server can do. Workers call these.
struct Program {
  struct Stop {
    bool flushed = false;
    std::uint64_t agents_cut_off = 0;
    std::uint64_t armnn_cut_off = 0;     ///< Of those.
    std::optional<std::string> failure;  ///< Why the verdict failed, if no exit status can tell the user.
  };

  /// Connected agents get that long to leave. Without a time, only Arm NN gets some.
  std::function<void(std::optional<support::Duration>)> request_stop;
  /// Empty until it has tried to flush its outputs.
  std::function<std::optional<Stop>()> stopped;
  /// Calls the function once when `stopped` has become known. The thread that serves the clients calls this one.
  std::function<void(std::weak_ptr<const support::Changes::Wake>)> on_stopped;
  /// Gives what it did, or throws why not.
  std::function<std::string()> reload;
  Fallback fallback;
  /// For a successor. Gives whether the HTTP port of that number is now free.
  std::function<bool(const std::string&)> give_up_port;
};

/// The routes, without sockets. The control socket and the TCP port serve the same ones.
Handler make_api(net::Server& server, Program program);

}  // namespace gatord::http
