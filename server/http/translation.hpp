#pragma once

// Between Beast's messages and those of message.hpp. Nothing here touches a socket.

#include <cstdint>
#include <optional>

#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "server/http/message.hpp"

namespace gatord::http {

namespace beast = boost::beast::http;

using Parser = beast::request_parser<beast::string_body>;
using OutgoingMessage = beast::response<beast::buffer_body>;

inline constexpr std::uint32_t max_header = 16U << 10;
inline constexpr std::uint64_t max_body = 64U << 10;
inline constexpr std::uint64_t max_command_file = 1U << 20;

/// Once the header is read: gives the refusal of a bad one, or else sets the parser's limit for the route's body.
std::optional<Response> check_header(Parser& parser);
/// For a request that could not be read.
Response refusal_of(boost::system::error_code error);

/// For a message that has passed `check_header`.
Request request_of(const Parser::value_type& message);

/// A response with only its status and date. `version` is 10 or 11.
OutgoingMessage dated_message(unsigned status, unsigned version);
/// The header that announces the response. It can refuse `keep_alive`.
OutgoingMessage header_of(const Response& response, unsigned version, bool keep_alive);

}  // namespace gatord::http
