#pragma once

#include "gatord/mock/limits.hpp"
#include "server/report/text/text.hpp"
#include "support/options/command_line.hpp"

namespace gatord::cli {

/// What `serve` and `run` are told, by flags and by a configuration file.
struct Settings {
  std::vector<std::string> listen;
  std::string commands;
  bool gatordmock_syntax = false;
  std::string record;
  std::string report;
  std::string junit;
  std::string ready_file;
  std::uint64_t agents = 0;  ///< 0 for no end.
  bool quiet = false;
  bool echo = false;
  report::DirectoryStyle style = report::DirectoryStyle::tables;

  bool daemon = false;
  std::string pid_file;
  std::string log_file;
  std::string log_level;
  std::uint64_t log_size = 10U << 20;
  std::uint64_t log_files = 5;

  std::string control;
  std::string http;
  std::string http_token;

  mock::Limits limits;
};

/// Collects the flags of `serve`, to lay them over the configuration file's values.
class SettingsReader {
 public:
  /// They refer to this reader.
  std::vector<support::Option> options();

  /// Throws, with the file and line for a wrong configuration.
  [[nodiscard]] Settings read() const;

 private:
  std::string config_;
  std::vector<std::pair<std::string, std::string>> flags_;
};

/// Adds the limits that also apply to a recording.
void add_limit_options(std::vector<support::Option>& options, mock::Limits& limits);

support::Option style_option(report::DirectoryStyle& style);

}  // namespace gatord::cli
