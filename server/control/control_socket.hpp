#pragma once

// Each server puts its control socket, named after its pid, in one folder that only its user can enter.

#include <string>

namespace gatord::control {

/// A free name for this process's socket. Makes the folder, and throws if it is not private.
std::string new_control_socket();

/// The socket of the user's one running server. Throws if there is none, or more than one.
std::string find_control_socket();

}  // namespace gatord::control
