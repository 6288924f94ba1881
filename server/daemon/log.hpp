#pragma once

#include <memory>
#include <string_view>

#include "gatord/protocol/problem.hpp"
#include "server/daemon/settings.hpp"
#include "support/files/background_writer.hpp"

namespace spdlog {
class logger;  // NOLINT(readability-identifier-naming): the library's name
}

namespace gatord::daemon {

/// The server's log: a rotating file, or standard error. Writing to it never waits for a reader.
class Log {
 public:
  /// `default_level` applies to standard error. Throws if the file cannot be written.
  Log(const Settings& settings, std::string_view default_level);

  /// A note is logged as information. The message is made printable.
  void write(protocol::Severity severity, std::string_view message) const;
  [[nodiscard]] bool shows(protocol::Severity severity) const;
  /// For after the file was moved away. Throws if it cannot, and then goes on with the old one.
  void reopen();
  void flush() { writer_.flush(); }

 private:
  struct Destination;

  const Settings& settings_;
  std::shared_ptr<Destination> destination_;
  support::BackgroundWriter writer_;
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace gatord::daemon
