#pragma once

// What a supervisor and the preload library tell each other outside the stream.
//
// The library appends one line to the log for each event: a word from below, the process id, and the word's details.

#include <string_view>

namespace gatord::preload {

inline constexpr const char* address_variable = "GATORD_ADDRESS";
/// `@NAME`. It takes the place of Arm NN's fixed socket, and of the two of Arm's annotation client.
inline constexpr const char* socket_variable = "GATORD_REDIRECT";
inline constexpr const char* timeout_variable = "GATORD_PRELOAD_TIMEOUT";  ///< In seconds.
inline constexpr const char* hold_variable = "GATORD_PRELOAD_HOLD";        ///< How many selections to wait for.
inline constexpr const char* watch_variable = "GATORD_PRELOAD_WATCH";      ///< If 1, Arm NN keeps its own connection.
inline constexpr const char* log_variable = "GATORD_PRELOAD_LOG";
/// The log's inode. Its path can name another file once the supervisor has gone.
inline constexpr const char* log_inode_variable = "GATORD_PRELOAD_LOG_INODE";

/// A runtime is under the library's care. Then come the options that it changed.
inline constexpr std::string_view attached_word = "attached";
/// Then the count, total and longest of its waits, in ns.
inline constexpr std::string_view finished_word = "finished";
/// The process or its parent ignores SIGCHLD. Then comes its peak of memory so far, in KiB.
inline constexpr std::string_view unwaited_word = "unwaited";
// A sentence follows each of these.
inline constexpr std::string_view note_word = "note";
inline constexpr std::string_view skipped_word = "skipped";  ///< A runtime was left as it is.
inline constexpr std::string_view fault_word = "fault";      ///< Data is missing.

inline constexpr std::string_view profiling_option = "m_EnableProfiling";
inline constexpr std::string_view timeline_option = "m_TimelineEnabled";
inline constexpr std::string_view file_only_option = "m_FileOnly";

}  // namespace gatord::preload
