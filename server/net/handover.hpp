#pragma once

// A program that the preload library cannot reach comes to a fixed socket, and another server can hold that: a
// successor, or the supervisor of another program. The program's environment says which session it is in.

#include <string>

#include "support/sockets/handover.hpp"

namespace gatord::net {

/// Where the session with that private socket takes the connections that others hand to it.
std::string handover_address(const std::string& private_socket);

/// For a peer on a fixed socket. Gives whether it is in a session, which has the connection now.
bool hand_to_its_session(sockets::Socket& socket, const std::string& fixed_socket);

}  // namespace gatord::net
