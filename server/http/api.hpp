#pragma once

#include <functional>
#include <optional>

#include "gatord/mock/mock_server.hpp"
#include "server/http/message.hpp"

namespace gatord::http {

/// Asks the program to stop. Once it has flushed its outputs, gives whether that worked.
using StopRequest = std::function<std::optional<bool>()>;

/// The routes, without sockets. The control socket and the TCP port serve the same ones.
Handler make_api(mock::MockServer& server, StopRequest stop);

}  // namespace gatord::http
