#pragma once

#include "server/http/message.hpp"
#include "support/sockets/address.hpp"

namespace gatord::http {

/// Sends one request and waits for its response. A request with a body is a POST. Throws if there is no response.
Response fetch(const transport::Address& address, const std::string& target, const std::string& body = {});

}  // namespace gatord::http
