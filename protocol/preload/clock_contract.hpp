#pragma once

// What `compare`, the clock library and the preload library tell each other.

#include <cstdint>

namespace gatord::preload {

/// If it is set, the clock leaves out the time that a thread waits for a core.
inline constexpr const char* clock_variable = "GATORD_CLOCK";
/// The number of the one core for the threads that read the clock.
inline constexpr const char* core_variable = "GATORD_CLOCK_CORE";
/// A file. Each process that has read the clock appends a line to it: its pid, how often it read the clock, whether it
/// had a device open, whether it had children or polled, and three times of its busiest reader, in ns: at work, helped
/// by other threads, and asleep.
inline constexpr const char* habits_variable = "GATORD_CLOCK_HABITS";

/// The library's function for a program whose timestamps are on CLOCK_MONOTONIC, which its timeouts use too. Given the
/// time that this thread has read last, it returns the timestamp to send. It returns any other value as it is.
using Restamp = std::uint64_t(std::uint64_t);
inline constexpr const char* restamp_symbol = "gatord_clock_restamp";
/// A function without parameters. Profiling's own threads call it as they work, or would be taken for a layer's
/// helpers.
inline constexpr const char* background_symbol = "gatord_clock_note_background";

}  // namespace gatord::preload
