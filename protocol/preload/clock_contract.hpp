#pragma once

// What `compare` and the clock library tell each other.

namespace gatord::preload {

/// If it is set, the clock leaves out the time that a thread waits for a core.
inline constexpr const char* clock_variable = "GATORD_CLOCK";
/// The number of the one core for the threads that read the clock.
inline constexpr const char* core_variable = "GATORD_CLOCK_CORE";
/// A file. Each process that has read the clock appends a line to it: its pid, how often it read the clock, whether it
/// had a device open, whether it had children or polled, and three times of its busiest reader, in ns: at work, helped
/// by other threads, and asleep.
inline constexpr const char* habits_variable = "GATORD_CLOCK_HABITS";

}  // namespace gatord::preload
