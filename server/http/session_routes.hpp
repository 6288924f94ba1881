#pragma once

#include <functional>
#include <string>
#include <vector>

#include "server/http/routes.hpp"

namespace gatord::http {

/// Where a client that came to that host, or to the control socket if it is empty, still reaches this server once a
/// successor has its addresses. It may block.
using Fallback = std::function<std::string(const std::string& own_host)>;

std::vector<Route> session_routes(net::Server& server, Fallback fallback);

/// The field `sessions`, with those that are open.
void write_sessions(support::JsonWriter& json, net::Server& server);
/// The field `failed_sessions`, with the latest of them.
void write_failed_sessions(support::JsonWriter& json, net::Server& server);

}  // namespace gatord::http
