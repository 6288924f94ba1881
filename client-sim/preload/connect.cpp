// Arm NN and Arm's annotation client connect only to fixed sockets. Here they reach those of their own server.

#include <dlfcn.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "client-sim/preload/session.hpp"
#include "gatord/protocol/annotate/messages.hpp"
#include "gatord/protocol/packet.hpp"
#include "protocol/preload/contract.hpp"

namespace gatord::preload {
namespace {

constexpr std::size_t name_offset = offsetof(sockaddr_un, sun_path) + 1;

/// Without its padding. Empty unless the socket is an abstract one.
std::string_view abstract_name(const sockaddr* address, socklen_t size) {
  if (address == nullptr || size <= name_offset || size > sizeof(sockaddr_un) || address->sa_family != AF_UNIX)
    return {};
  const char* path = &reinterpret_cast<const sockaddr_un*>(address)->sun_path[0];
  const std::string_view name(path + 1, size - name_offset);
  return path[0] == '\0' ? name.substr(0, name.find('\0')) : std::string_view();
}

/// Short enough for any suffix. Empty if there is none.
std::string_view private_name() {
  constexpr std::size_t longest = 96;
  const char* text = std::getenv(socket_variable);
  return text != nullptr && text[0] == '@' ? std::string_view(text + 1).substr(0, longest) : std::string_view();
}

}  // namespace

[[gnu::visibility("default")]] int connect_socket(int socket, const sockaddr* address,
                                                  socklen_t size) __asm__("connect");
int connect_socket(int socket, const sockaddr* address, socklen_t size) {
  namespace annotate = protocol::annotate;
  static const auto next = reinterpret_cast<decltype(&connect_socket)>(::dlsym(RTLD_NEXT, "connect"));
  const std::string_view name = abstract_name(address, size);
  if (name.empty()) return next(socket, address, size);

  const std::string_view own = private_name();
  const bool is_padded = size == sizeof(sockaddr_un);
  // Another replacement of connect can have put the private name there already.
  const bool is_armnn = is_padded && (name == protocol::armnn_address + 1 || name == own);
  // The session is taken first, because the link's own call of connect comes here too.
  if (is_armnn && connecting_session != nullptr)
    return connect_to_server(*std::exchange(connecting_session, nullptr), socket);

  const std::string_view data_socket = annotate::data_socket;
  const std::string_view suffix = is_armnn ? "" : name.substr(std::min(name.size(), data_socket.size()));
  const bool is_annotator =
      !is_padded && name.starts_with(data_socket) && (suffix.empty() || suffix == annotate::parent_suffix);
  if (own.empty() || !(is_armnn || is_annotator)) return next(socket, address, size);

  sockaddr_un target{.sun_family = AF_UNIX};
  std::ranges::copy(suffix, std::ranges::copy(own, &target.sun_path[1]).out);
  const auto target_size = is_padded ? size : static_cast<socklen_t>(name_offset + own.size() + suffix.size());
  return next(socket, reinterpret_cast<const sockaddr*>(&target), target_size);
}

}  // namespace gatord::preload
