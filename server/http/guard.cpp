#include "server/http/guard.hpp"

#include "support/sockets/address.hpp"
#include "support/text/text.hpp"

namespace gatord::http {
namespace {

bool is_loopback_host(std::string_view host_and_port) {
  const std::size_t colon = host_and_port.ends_with(']') ? std::string_view::npos : host_and_port.rfind(':');
  if (colon != std::string_view::npos && !support::parse_integer<std::uint16_t>(host_and_port.substr(colon + 1)))
    return false;
  const std::string host = support::lower(host_and_port.substr(0, colon));
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  return host == "localhost" || sockets::is_loopback_ip(bracketed ? host.substr(1, host.size() - 2) : host);
}

/// Takes as long wherever the difference is.
bool is_same_secret(std::string_view given, std::string_view wanted) {
  std::size_t difference = given.size() ^ wanted.size();
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ wanted[i % wanted.size()]);
  return difference == 0;
}

bool has_token(std::string_view authorization, std::string_view token) {
  constexpr std::string_view scheme = "bearer ";
  return support::lower(authorization).starts_with(scheme) &&
         is_same_secret(support::trim(authorization.substr(scheme.size())), token);
}

}  // namespace

Handler guarded(Handler handler, std::string token) {
  return [handler = std::move(handler), token = std::move(token)](const Request& request) {
    const std::string host = request.host.value_or("");
    // A browser always names the host, and a load balancer's probe may not.
    const bool is_probe = request.path == "/healthz" && !request.host;
    if (token.empty() && !is_probe && !is_loopback_host(host)) {
      return at_once(
          error_response(403, "Host must be localhost or a loopback address, unless the server has a token"));
    }
    if (request.origin && *request.origin != "http://" + host && *request.origin != "https://" + host) {
      return at_once(error_response(403, "requests from pages of another origin are refused"));
    }
    const bool is_for_monitoring = request.path == "/healthz" || request.path == "/metrics";
    if (token.empty() && !is_for_monitoring && !request.is_from_own_user()) {
      return at_once(error_response(403, "only the server's user and root may do this, unless the server has a token"));
    }
    const bool holds_no_data = request.path == "/" || request.path == "/healthz";
    if (!token.empty() && !holds_no_data && !has_token(request.authorization, token)) {
      return at_once(error_response(401, "send the token as \"Authorization: Bearer TOKEN\""));
    }
    return handler(request);
  };
}

}  // namespace gatord::http
