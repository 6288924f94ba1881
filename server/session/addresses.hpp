#pragma once

#include <string>
#include <vector>

namespace gatord::session {

/// Where a server, a session or one of its programs listens. It never changes.
struct Addresses {
  std::vector<std::string> of_agents;         ///< Those that were asked for first.
  std::string private_socket;                 ///< Empty if there is none.
  std::vector<std::string> annotation_ports;  ///< For data and for parents, in place of the private socket.
  std::vector<std::string> taken;             ///< The fixed sockets that it wanted, and that another process had.
};

}  // namespace gatord::session
