#pragma once

// Each server puts its control socket, named after its pid, in one folder that only its user can enter.
//
// A server that is stopping gives its socket a second name, PATH.old-PID. That tells a successor that it may take PATH,
// and the clients of open sessions where to go on.

#include <string>
#include <vector>

namespace gatord::control {

/// A free name for this process's socket. Makes the folder, and throws if it is not private.
std::string new_control_socket();

/// The socket of the user's one running server, which is one that is stopping only if there is no other. Throws if
/// there is none, or more than one.
std::string find_control_socket();

/// For this process's socket.
std::string name_when_stopping(const std::string& socket);
/// The second names of the servers that are stopping, and that one with this socket can be the successor of.
std::vector<std::string> stopping_servers(const std::string& socket);
/// Removes the name if its server is stopping.
void take_from_stopping_server(const std::string& socket);

}  // namespace gatord::control
