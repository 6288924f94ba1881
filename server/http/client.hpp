#pragma once

#include <chrono>
#include <string>

#include "server/http/message.hpp"
#include "support/sockets/address.hpp"
#include "support/text/units.hpp"

namespace gatord::http {

struct Remote {
  sockets::Address address;
  std::string token{};
};

/// Sends one request and waits for its response. A request with a body is a POST. Throws if there is no response.
/// A response may take any time, for as long as the server answers /healthz within `timeout`.
Response fetch(const Remote& remote, const std::string& target, const std::string& body = {},
               support::Duration timeout = std::chrono::seconds(10));

}  // namespace gatord::http
