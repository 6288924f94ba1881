#include "support/sockets/address.hpp"

#include <sys/socket.h>

#include <cstddef>

#include "support/error.hpp"
#include "support/text/text.hpp"

namespace gatord::sockets {

Address::Address(std::string_view text) : text_(text) {
  const auto refuse = [&](const char* reason) {
    throw support::Error('"' + text_ + "\" is not an address: " + reason);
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

Address Address::unpadded(std::string_view name) {
  Address address('@' + std::string(name));
  address.is_padded_ = false;
  return address;
}

sockaddr_un Address::local() const {
  sockaddr_un address{.sun_family = AF_UNIX};
  name_.copy(&address.sun_path[kind_ == Kind::abstract ? 1 : 0], name_.size());
  return address;
}

}  // namespace gatord::sockets
