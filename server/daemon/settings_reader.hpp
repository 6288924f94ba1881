#pragma once

#include <string>
#include <utility>
#include <vector>

#include "gatord/mock/limits.hpp"
#include "server/daemon/settings.hpp"
#include "server/report/text/text.hpp"
#include "support/options/command_line.hpp"

namespace gatord::daemon {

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

/// The report and the JUnit file that `--config` names, unless flags name others.
void add_configured_results(support::GivenPaths& given);

/// Adds the limits that also apply to a recording.
void add_limit_options(std::vector<support::Option>& options, mock::Limits& limits);

/// Adds the options that choose the rows of the tables of layers.
void add_layer_options(std::vector<support::Option>& options, report::LayerView& view);

support::Option allow_option(std::vector<std::string>& codes);
support::Option label_option(mock::Labels& labels);
support::Option where_option(mock::Labels& labels);
support::Option style_option(report::DirectoryStyle& style);

}  // namespace gatord::daemon
