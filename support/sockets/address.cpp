#include "support/sockets/address.hpp"

#include <netdb.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

#include "support/text/text.hpp"

namespace gatord::transport {

bool Endpoint::is_loopback() const {
  const std::string name = text();
  return name.starts_with("127.") || name.starts_with("[::1]") || name.starts_with("[::ffff:127.");
}

std::string Endpoint::text() const {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  ::getnameinfo(get(), size, host.data(), NI_MAXHOST, port.data(), NI_MAXSERV, NI_NUMERICHOST | NI_NUMERICSERV);
  const std::string name = host.data();
  return (storage.ss_family == AF_INET6 ? '[' + name + ']' : name) + ':' + port.data();
}

Address::Address(std::string_view text) : text_(text) {
  const auto refuse = [&](const char* reason) {
    throw std::runtime_error('"' + text_ + "\" is not an address: " + reason);
  };
  if (text.starts_with('@') || text.starts_with("unix:")) {
    kind_ = text.starts_with('@') ? Kind::abstract : Kind::path;
    name_ = text.substr(kind_ == Kind::abstract ? 1 : 5);
    if (name_.empty() || name_.size() >= sizeof(sockaddr_un::sun_path)) refuse("a socket's name has 1 to 107 bytes");
    return;
  }
  const std::size_t colon = text.rfind(':');
  const std::string_view host = text.substr(0, colon);
  const bool bracketed = host.size() > 2 && host.starts_with('[') && host.ends_with(']');
  if (colon == std::string_view::npos || host.empty() ||
      (!bracketed && host.find_first_of(":[]/") != std::string_view::npos)) {
    refuse("use HOST:PORT, [IPV6]:PORT, @NAME or unix:PATH");
  }
  name_ = bracketed ? host.substr(1, host.size() - 2) : host;
  port_ = text.substr(colon + 1);
  if (!support::parse_integer<std::uint16_t>(port_)) refuse("a port is a number from 0 to 65535");
}

std::vector<Endpoint> Address::resolve() const {
  if (kind_ != Kind::tcp) {
    // Arm NN passes the whole structure, so the NULs that pad an abstract name are part of it.
    sockaddr_un local{.sun_family = AF_UNIX};
    name_.copy(&local.sun_path[kind_ == Kind::abstract ? 1 : 0], name_.size());
    Endpoint endpoint{.size = sizeof local};
    std::memcpy(&endpoint.storage, &local, sizeof local);
    return {endpoint};
  }
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(name_.c_str(), port_.c_str(), &hints, &found); error != 0) {
    throw std::runtime_error("cannot resolve " + text_ + ": " + ::gai_strerror(error));
  }
  std::vector<Endpoint> endpoints;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    endpoints.push_back({.size = entry->ai_addrlen});
    std::memcpy(&endpoints.back().storage, entry->ai_addr, entry->ai_addrlen);
  }
  ::freeaddrinfo(found);
  std::ranges::stable_sort(endpoints, {}, [](const Endpoint& endpoint) { return endpoint.storage.ss_family; });
  return endpoints;
}

}  // namespace gatord::transport
