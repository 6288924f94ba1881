#include "server/net/handover.hpp"

#include <fstream>

#include "protocol/preload/contract.hpp"

namespace gatord::net {

std::string handover_address(const std::string& private_socket) { return private_socket + "-handover"; }

bool hand_to_its_session(sockets::Socket& socket, const std::string& fixed_socket) {
  constexpr std::size_t longest_name = 64;
  const std::string start = std::string(preload::socket_variable) + "=@";
  std::ifstream environment("/proc/" + std::to_string(sockets::peer_process(socket.native_handle())) + "/environ");
  for (std::string entry; std::getline(environment, entry, '\0');) {
    if (!entry.starts_with(start)) continue;
    const std::string private_socket = entry.substr(start.size() - 1, longest_name);
    return sockets::hand_over(socket, fixed_socket, handover_address(private_socket));
  }
  return false;
}

}  // namespace gatord::net
