#pragma once

#include "gatord/protocol/problem.hpp"
#include "server/cli/settings.hpp"

namespace spdlog {
class logger;
}

namespace gatord::cli {

/// The server's log: a rotating file, or standard error. Writing to it never waits for a reader.
class Log {
 public:
  /// `default_level` applies to standard error. Throws if the file cannot be written.
  Log(const Settings& settings, std::string_view default_level);

  /// A note is logged as information. The message is made printable.
  void write(protocol::Severity severity, std::string_view message) const;

 private:
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace gatord::cli
