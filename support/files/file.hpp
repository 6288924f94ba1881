#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "support/error.hpp"

namespace gatord::support {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

std::error_code write_all(int descriptor, std::string_view text);

/// Writes to standard output, and throws if it cannot.
void print(std::string_view text);

/// Empty if the variable is not set.
std::string environment(const char* name);

/// The rest of the line in /proc/PID/status that begins with `key`. Empty if the process has gone.
std::string process_status(std::int64_t process, std::string_view key);
/// Empty if the process has no such thread.
std::string thread_name(std::int64_t process, std::uint64_t thread);

/// A process, told by its start from a later one with its pid, and from one of another machine or pid namespace.
struct ProcessId {
  std::uint32_t pid = 0;
  std::uint64_t start_time = 0;
  bool operator==(const ProcessId&) const = default;
};
struct ProcessFacts {
  ProcessId id;
  std::uint32_t parent = 0;
  bool has_ended = false;  ///< Its parent has yet to collect it.
};
/// From /proc/NAME/stat, where the name is a pid or "self". Nothing if the process has gone.
std::optional<ProcessFacts> process_facts(const std::string& name);

/// Leaves anything but a regular file alone, such as a link or a device.
void remove_regular_file(const std::string& path);

/// Lets the process open as many descriptors as its hard limit allows.
void raise_descriptor_limit();

}  // namespace gatord::support
