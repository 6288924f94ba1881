#pragma once

// One style for what goes wrong:
//
// - Work that cannot go on throws Error, whose message is for the user and names the cause and the place.
// - A step whose caller goes on regardless gives a Failure, or a std::error_code for a system call.
// - A fault in an agent's stream is a finding, which is a value.
// - A mistake of our own is an assert.

#include <cerrno>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace gatord::support {

class Error : public std::runtime_error {
 public:
  /// `what()` would end at a zero byte of quoted input, so it is spelt out.
  explicit Error(std::string message) : runtime_error(without_zeros(std::move(message))) {}

 private:
  static std::string without_zeros(std::string text) {
    for (std::size_t at = 0; (at = text.find('\0', at)) != std::string::npos;) text.replace(at, 1, "\\x00");
    return text;
  }
};

/// Why a step failed, or nothing if it worked.
using Failure = std::optional<std::string>;

/// The message of the Error that a step throws, for a caller that goes on regardless.
template <class Step>
Failure failure_of(Step step) {
  try {
    step();
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

/// errno, as a value.
inline std::error_code last_error() { return {errno, std::generic_category()}; }

/// Throws "`what`: reason".
[[noreturn]] inline void fail_in_system(std::string_view what, std::error_code error = last_error()) {
  throw Error(std::string(what) + ": " + error.message());
}

}  // namespace gatord::support
