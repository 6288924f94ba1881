#include "server/cli/settings.hpp"

#include <algorithm>
#include <filesystem>

#include "support/files/input_file.hpp"
#include "support/options/toml_value.hpp"
#include "support/sockets/address.hpp"
#include "support/text/text.hpp"

namespace gatord::cli {
namespace {

using support::Option;
using support::store;
using support::TomlValue;

template <class Integer>
auto store_count(Integer& target, std::uint64_t least, std::uint64_t most) {
  return [&target, least, most](const std::string& text) {
    target = static_cast<Integer>(support::count_option(text, least, most));
  };
}

auto store_duration(support::Duration& target) {
  return [&target](const std::string& text) {
    target = support::duration_option(text);
    if (target == support::Duration::zero()) throw std::runtime_error("the duration must be more than 0");
  };
}

auto store_log_level(std::string& target) {
  return [&target](const std::string& text) {
    target = support::lower(text);
    if (target != "info" && target != "warning" && target != "error" && target != "off") {
      throw std::runtime_error('"' + text + "\" is not one of info, warning, error, off");
    }
  };
}

/// The one list of settings. A flag's long name is also its key in the configuration file.
std::vector<Option> options_of(Settings& s) {
  std::vector<Option> options{
      {"--listen", "ADDR", "Listen on HOST:PORT, @NAME or unix:PATH; may be repeated",
       [&s](const std::string& text) { s.listen.push_back(transport::Address(text).text()); }, Option::repeated},
      {"-f,--file,--commands", "FILE", "Run this command file for each agent", store(s.commands)},
      {"--record", "DIR", "Write one recording per agent into this folder", store(s.record)},
      {"--report", "FILE", "Write the JSON report at the end", store(s.report)},
      {"--junit", "FILE", "Write JUnit XML at the end", store(s.junit)},
      {"--ready-file", "FILE", "Write the pid and the addresses as JSON once they accept", store(s.ready_file)},
      {"--agents", "N", "End once N agents have left (run: wait for them)", store_count(s.agents, 1, UINT32_MAX)},
      {"-q,--quiet", "", "Print nothing on standard output", store(s.quiet)},
      {"-e,--echo", "", "Show each packet", store(s.echo)},
      style_option(s.style),
      {"--config", "FILE", "Read settings from TOML; flags win", {}},
      {"--daemon", "", "Go to the background once ready", store(s.daemon)},
      {"--pid-file", "FILE", "Write and lock a pid file", store(s.pid_file)},
      {"--log-file", "FILE", "Log here instead of to standard error", store(s.log_file)},
      {"--log-level", "LEVEL", "info, warning, error or off", store_log_level(s.log_level)},
      {"--log-size", "SIZE", "Rotate the log at this size (10MiB)", store_count(s.log_size, 1024, UINT32_MAX)},
      {"--log-files", "N", "Keep this many old logs (5)", store_count(s.log_files, 0, 1000)},
      {"--control", "PATH", "The socket for ctl", store(s.control)},
      {"--http", "HOST:PORT", "Serve the API, metrics and the live page",
       [&s](const std::string& text) { s.http = transport::Address(text).text(); }},
      {"--http-token", "TOKEN", "Require this bearer token (or set GATORD_HTTP_TOKEN)", store(s.http_token)},
      {"--max-agents", "N", "Agents at once (10000)", store_count(s.limits.max_agents, 1, UINT32_MAX)},
      {"--keep-agents", "N", "Agents that stay in the report after they left (10000)",
       store_count(s.limits.keep_agents, 1, UINT32_MAX)},
      {"--max-recording", "SIZE", "Size of one recording (64GiB)",
       store_count(s.limits.max_recording, 1024, INT64_MAX)},
      {"--handshake-timeout", "DURATION", "Drop a peer that sends no metadata for this long (10s)",
       store_duration(s.limits.handshake_timeout)},
      {"--peer-timeout", "DURATION", "Drop a TCP peer whose machine is gone for this long (60s)",
       store_duration(s.limits.peer_timeout)},
  };
  add_limit_options(options, s.limits);
  return options;
}

std::string key_of(const Option& option) {
  std::string key = option.names.substr(option.names.rfind("--") + 2);
  std::ranges::replace(key, '-', '_');
  return key;
}

void apply(const Option& option, const TomlValue& value, const std::filesystem::path& folder) {
  std::string text = option.value.empty() ? (value.boolean() ? "true" : "false")
                     : option.value == "N" || option.value == "SIZE" || option.value == "DURATION" ? value.as_typed()
                                                                                                   : value.string();
  const bool is_path = option.value == "FILE" || option.value == "DIR" || option.value == "PATH";
  if (is_path && !text.empty() && text != "-") text = folder / text;
  try {
    option.set(text);
  } catch (const std::runtime_error& error) {
    value.fail(error.what());
  }
}

void apply_file(const std::vector<Option>& options, const std::string& path) {
  const TomlValue file = TomlValue::parse(support::read_text(path), path);
  std::vector<std::string> keys;
  for (const Option& option : options) {
    if (option.set) keys.push_back(key_of(option));
  }
  file.allow_only(keys);
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  for (const Option& option : options) {
    const TomlValue* value = file.find(key_of(option));
    if (value == nullptr) continue;
    if (option.use == Option::repeated && value->type() == TomlValue::Type::array) {
      for (const TomlValue& element : value->elements()) apply(option, element, folder);
    } else {
      apply(option, *value, folder);
    }
  }
}

}  // namespace

std::vector<Option> SettingsReader::options() {
  // Values are tried on these settings as they are parsed, so that an error names its flag.
  const auto trial = std::make_shared<Settings>();
  std::vector<Option> options = options_of(*trial);
  for (Option& option : options) {
    if (!option.set) {
      option.set = store(config_);
      continue;
    }
    option.set = [this, trial, names = option.names, set = option.set](const std::string& value) {
      set(value);
      flags_.emplace_back(names, value);
    };
  }
  return options;
}

Settings SettingsReader::read() const {
  Settings settings;
  const std::vector<Option> options = options_of(settings);
  if (!config_.empty()) apply_file(options, config_);
  if (std::ranges::any_of(flags_, [](const auto& flag) { return flag.first == "--listen"; })) settings.listen.clear();
  for (const auto& [names, value] : flags_) std::ranges::find(options, names, &Option::names)->set(value);
  if (settings.http_token.empty()) settings.http_token = support::environment("GATORD_HTTP_TOKEN");
  return settings;
}

void add_limit_options(std::vector<Option>& options, mock::Limits& limits) {
  constexpr std::uint64_t most = 1U << 30;
  options.insert(
      options.end(),
      {
          {"--max-packet", "SIZE", "Length of a packet (16MiB)", store_count(limits.max_packet, 64, most)},
          {"--max-counters", "N", "Counters in a directory, each core counted (65536)",
           store_count(limits.max_counters, 1, protocol::uid_space)},
          {"--max-entities", "N", "Open spans, and layers, of one agent (65536)",
           store_count(limits.max_entities, 16, most)},
          {"--max-labels", "N", "Timeline labels of one agent (65536)", store_count(limits.max_labels, 64, most)},
          {"--max-findings", "N", "Different findings of one agent (100)", store_count(limits.max_findings, 1, most)},
      });
}

Option style_option(report::DirectoryStyle& style) {
  return {"--style", "STYLE", "Layout of the directory: tables or gatordmock", [&style](const std::string& text) {
            const std::string name = support::lower(text);
            if (name != "tables" && name != "gatordmock")
              throw std::runtime_error('"' + text + "\" is not one of tables, gatordmock");
            style = name == "tables" ? report::DirectoryStyle::tables : report::DirectoryStyle::gatordmock;
          }};
}

}  // namespace gatord::cli
