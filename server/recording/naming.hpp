#pragma once

// A server names a recording TIME-agentID-PROCESS-PID.pipe. An annotating process gets a folder of such a name, with a
// file for each connection.

#include <cstdint>
#include <string>
#include <string_view>

namespace gatord::recording {

inline constexpr const char* folder_extension = ".annotations";

/// Without the extension.
std::string new_name(std::uint64_t agent, std::string_view process, std::uint32_t pid);
bool has_own_naming(const std::string& name);
/// These two are empty if the name is not of our naming. The time is as in a record.
std::string time_in_name(const std::string& name);
std::string process_in_name(const std::string& name);

}  // namespace gatord::recording
