#pragma once

// How a program works, which tells `compare` how it may be measured.

#include <cstdint>

namespace gatord::clock {

/// A thread's times at one reading of the clock, in ns.
struct Reading {
  std::int64_t unpreempted = 0;
  std::int64_t own_work = 0;
  std::int64_t process_work = 0;
  long sleeps = 0;
};

void note_reading(Reading now);
/// Whether this thread has.
bool has_read_clock();
/// This thread's work so far was that of profiling. If it is so `for_good`, its readings do not count either.
void note_background(std::int64_t own_work, bool is_for_good);
/// A thread that gives up its core waits for another, and that wait looks like preemption.
void note_yielding();
/// Appends the process's line, if it has read the clock.
void report_habits(const char* path);
/// For a child of fork.
void forget_habits();

}  // namespace gatord::clock
