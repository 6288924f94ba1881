#include "server/http/guard.hpp"

#include "support/text/json_writer.hpp"
#include "support/text/text.hpp"

namespace gatord::http {
namespace {

bool is_loopback_host(std::string_view host_and_port) {
  const std::size_t colon = host_and_port.ends_with(']') ? std::string_view::npos : host_and_port.rfind(':');
  if (colon != std::string_view::npos && !support::parse_integer<std::uint16_t>(host_and_port.substr(colon + 1)))
    return false;
  const std::string host = support::lower(host_and_port.substr(0, colon));
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

/// Takes as long wherever the difference is.
bool is_same_secret(std::string_view given, std::string_view wanted) {
  std::size_t difference = given.size() ^ wanted.size();
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ wanted[i % wanted.size()]);
  return difference == 0;
}

}  // namespace

Response error_response(unsigned status, std::string_view message) {
  return {status, support::json_object([&](support::JsonWriter& json) { json.field("error", message); })};
}

Handler guarded(Handler handler, std::string token) {
  return [handler = std::move(handler), token = std::move(token)](const Request& request) {
    if (token.empty() && !is_loopback_host(request.host)) {
      return at_once(
          error_response(403, "Host must be localhost or a loopback address, unless the server has a token"));
    }
    if (request.origin && *request.origin != "http://" + request.host && *request.origin != "https://" + request.host) {
      return at_once(error_response(403, "requests from pages of another origin are refused"));
    }
    const bool holds_no_data = request.target == "/" || request.target == "/healthz";
    if (!token.empty() && !holds_no_data && !is_same_secret(request.authorization, "Bearer " + token)) {
      return at_once(error_response(401, "send the token as \"Authorization: Bearer TOKEN\""));
    }
    return handler(request);
  };
}

}  // namespace gatord::http
