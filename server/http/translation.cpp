#include "server/http/translation.hpp"

#include <array>
#include <ctime>
#include <string>

#include <boost/asio/error.hpp>
#include <fmt/format.h>

#include "server/http/url.hpp"

namespace gatord::http {
namespace {

/// The request target up to its query. Only the absolute form, which proxies send, names a host.
std::optional<Url> location_of(const Parser::value_type& message) {
  const std::string_view target = message.target();
  const std::string_view location = target.substr(0, target.find('?'));
  if (location.starts_with('/')) return Url{.path = std::string(location)};
  std::optional<Url> url = parse_url(location);
  if (url && url->path.empty()) url->path = "/";
  return url;
}

bool has_known_transfer_coding(const Parser::value_type& message) {
  const std::size_t count = message.count(beast::field::transfer_encoding);
  if (count == 0) return true;
  return count == 1 && boost::beast::iequals(message[beast::field::transfer_encoding], "chunked");
}

/// The programs keep the "C" locale, whose names of days and months are those of HTTP.
std::string current_date() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  ::gmtime_r(&now, &parts);
  std::array<char, 64> text{};
  const std::size_t size = std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S GMT", &parts);
  return {text.data(), size};
}

}  // namespace

std::optional<Response> check_header(Parser& parser) {
  const Parser::value_type& message = parser.get();
  if (message.count(beast::field::host) > 1) return error_response(400, "a request has at most one Host header");
  if (!has_known_transfer_coding(message)) return error_response(400, "the only transfer coding is chunked");
  const std::optional<Url> location = location_of(message);
  if (!location) return error_response(400, "the target of a request is a path or a URL");

  const bool is_large = location->path == "/api/v1/check" || location->path.starts_with("/api/v1/sessions");
  const std::uint64_t limit = is_large ? max_command_file : max_body;
  if (parser.content_length().value_or(0) > limit) return refusal_of(beast::error::body_limit);
  parser.body_limit(limit);
  return std::nullopt;
}

Response refusal_of(boost::system::error_code error) {
  if (error == beast::error::body_limit)
    return error_response(413, fmt::format("a body has at most {} bytes, and that of a check or a session {}", max_body,
                                           max_command_file));
  if (error == beast::error::header_limit)
    return error_response(431, fmt::format("a header has at most {} bytes", max_header));
  if (error == boost::asio::error::timed_out) return error_response(408, "the request took too long");
  return error_response(400, "not an HTTP request: " + error.message());
}

Request request_of(const Parser::value_type& message) {
  const Url location = location_of(message).value();
  Request request{.method = message.method() == beast::verb::head ? "GET" : std::string(message.method_string()),
                  .path = location.path,
                  .body = message.body(),
                  .authorization = std::string(message[beast::field::authorization])};
  const std::string_view target = message.target();
  const std::size_t question_mark = target.find('?');
  if (question_mark != std::string_view::npos) request.query = target.substr(question_mark + 1);
  if (message.count(beast::field::origin) > 0) request.origin = std::string(message[beast::field::origin]);
  if (!location.host_and_port.empty())
    request.host = location.host_and_port;
  else if (message.count(beast::field::host) > 0)
    request.host = std::string(message[beast::field::host]);
  return request;
}

OutgoingMessage dated_message(unsigned status, unsigned version) {
  OutgoingMessage message(beast::int_to_status(status), version);
  message.set(beast::field::date, current_date());
  return message;
}

OutgoingMessage header_of(const Response& response, unsigned version, bool keep_alive) {
  OutgoingMessage message = dated_message(response.status, version);
  message.set(beast::field::content_type, response.content_type);
  message.set(beast::field::cache_control, "no-store");
  message.set("X-Content-Type-Options", "nosniff");
  message.set(beast::field::x_frame_options, "DENY");
  if (!response.allow.empty()) message.set(beast::field::allow, response.allow);
  if (response.status == 401) message.set(beast::field::www_authenticate, "Bearer");
  if (!response.more) {
    message.content_length(response.body.size());
  } else if (version > 10) {
    message.chunked(true);
  } else {
    // HTTP/1.0 has no chunks, so the end of the connection ends the body.
    keep_alive = false;
  }
  message.keep_alive(keep_alive);
  return message;
}

}  // namespace gatord::http
