#pragma once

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

/// Leaves anything but a regular file alone, such as a link or a device.
void remove_regular_file(const std::string& path);

/// Lets the process open as many descriptors as its hard limit allows.
void raise_descriptor_limit();

}  // namespace gatord::support
