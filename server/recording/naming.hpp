#pragma once

// A server names a recording TIME-agentID-PROCESS-PID.pipe. An annotating process gets a folder of such a name, with a
// file for each connection.

#include <cstdint>
#include <string>

#include "gatord/protocol/metadata.hpp"

namespace gatord::recording {

inline constexpr const char* folder_extension = ".annotations";

/// Without the extension.
std::string new_name(std::uint64_t agent, const protocol::Metadata& metadata);
bool has_own_naming(const std::string& name);
/// Empty if the name is not of our naming.
std::string process_in_name(const std::string& name);

}  // namespace gatord::recording
