#pragma once

// What `gatord-mock run` and the preload library tell each other.
//
// The library appends one line to the log for each event: a word from below, the process id, and the word's details.

#include <string_view>

namespace gatord::preload {

inline constexpr const char* address_variable = "GATORD_ADDRESS";
inline constexpr const char* timeout_variable = "GATORD_PRELOAD_TIMEOUT";  ///< In seconds.
inline constexpr const char* hold_variable = "GATORD_PRELOAD_HOLD";        ///< How many selections to wait for.
inline constexpr const char* log_variable = "GATORD_PRELOAD_LOG";

inline constexpr std::string_view attached_word = "attached";  ///< A runtime is under the library's care.
inline constexpr std::string_view finished_word =
    "finished";                                          ///< Then the count, total and longest of its waits, in ns.
inline constexpr std::string_view note_word = "note";    ///< Then a sentence.
inline constexpr std::string_view fault_word = "fault";  ///< Then a sentence. Data is missing.

}  // namespace gatord::preload
