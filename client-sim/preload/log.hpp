#pragma once

// Events go to the log of the supervisor. Without one, those that a person needs go to standard error.

#include <chrono>
#include <cstdint>
#include <string>

namespace gatord::preload {

/// How long the application waited for send buffers.
struct Waits {
  std::uint64_t count = 0;
  std::chrono::nanoseconds total{};
  std::chrono::nanoseconds longest{};
};

void log_attached(const std::string& changed_options);
void log_finished(const Waits& waits);
void log_unwaited();
void log_note(const std::string& sentence);
void log_skipped(const std::string& sentence);
void log_fault(const std::string& sentence);

std::string milliseconds_text(std::chrono::nanoseconds duration);

}  // namespace gatord::preload
