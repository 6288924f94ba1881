#pragma once

// The files of a capture of gatord.

#include <filesystem>

namespace gatord::support::capture {

inline constexpr const char* folder_extension = ".apc";
inline constexpr const char* data_file = "0000000000";
inline constexpr const char* captured_file = "captured.xml";
inline constexpr const char* counters_file = "counters.xml";
inline constexpr const char* events_file = "events.xml";

/// Also for one that lacks its data, so that it is refused and not passed over.
bool is_folder(const std::filesystem::path& folder);
/// Only such a folder may be replaced.
bool is_whole(const std::filesystem::path& folder);

}  // namespace gatord::support::capture
