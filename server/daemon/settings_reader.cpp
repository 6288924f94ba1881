#include "server/daemon/settings_reader.hpp"

#include <algorithm>
#include <filesystem>

#include "server/model/labels.hpp"
#include "server/script/parser.hpp"
#include "support/error.hpp"
#include "support/files/input_file.hpp"
#include "support/files/overwriting.hpp"
#include "support/options/toml_value.hpp"
#include "support/sockets/address.hpp"
#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::daemon {
namespace {

namespace takes = support::takes;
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
    if (target == support::Duration::zero()) throw support::Error("the duration must be more than 0");
  };
}

/// The names are in the order of the enumeration.
template <class Choice>
auto store_choice(Choice& target, std::span<const std::string_view> names) {
  return [&target, names](const std::string& text) { target = static_cast<Choice>(support::choose(text, names)); };
}

auto store_log_level(std::string& target) {
  return [&target](const std::string& text) {
    target = support::lower(text);
    if (target != "info" && target != "warning" && target != "error" && target != "off") {
      throw support::Error('"' + text + "\" is not one of info, warning, error, off");
    }
  };
}

/// The one list of settings. A flag's long name is also its key in the configuration file.
std::vector<Option> options_of(Settings& s) {
  std::vector<Option> options{
      {"--listen", takes::text("ADDR"), "Listen on HOST:PORT, @NAME or unix:PATH; may be repeated",
       [&s](const std::string& text) { s.listen.push_back(sockets::Address(text).text()); }, Option::repeated},
      {"-f,--file,--commands", takes::file, "Run this command file for each agent", store(s.commands)},
      allow_option(s.allow),
      label_option(s.labels),
      {"--like", takes::text("gatord"), "Send what gatord sends: its stops, its timeline switches and its 1 ms period",
       [&s](const std::string& text) {
         s.like_gatord = support::choose(text, std::array<std::string_view, 1>{"gatord"}) == 0;
       }},
      {"--annotations", takes::nothing, "Also listen for Streamline annotations", store(s.annotations)},
      {"--annotations-tcp", takes::nothing, "The same, on the client's two loopback ports too",
       store(s.annotations_tcp)},
      {"--annotations-name", takes::text("NAME"), "Another name for their socket, which only gatord-sim can follow",
       store(s.annotations_name)},
      {"--record", takes::folder, "Write one recording per agent into this folder", store(s.record)},
      {"--keep-recordings", takes::size, "Delete the oldest finished recordings past this size",
       [&s](const std::string& text) { s.keep_recordings = support::count_option(text, 0, INT64_MAX); }},
      {"--report", takes::result, "Write the JSON report at the end", store(s.report)},
      {"--junit", takes::result, "Write JUnit XML at the end", store(s.junit)},
      {"--ready-file", takes::output, "Write the pid and the addresses as JSON once they accept", store(s.ready_file)},
      {"--agents", takes::count, "End once N agents have left (run: wait for them)",
       store_count(s.agents, 1, UINT32_MAX)},
      {"-q,--quiet", takes::nothing, "Print nothing on standard output", store(s.quiet)},
      {"-e,--echo", takes::nothing, "Show each packet", store(s.echo)},
      style_option(s.style),
      {"--config", takes::file, "Read settings from TOML; flags win", {}},
      {"--daemon", takes::nothing, "Go to the background once ready", store(s.daemon)},
      {"--pid-file", takes::output, "Write and lock a pid file", store(s.pid_file)},
      {"--log-file", takes::output, "Log here instead of to standard error", store(s.log_file)},
      {"--log-level", takes::text("LEVEL"), "info, warning, error or off", store_log_level(s.log_level)},
      {"--log-size", takes::size, "Rotate the log at this size (10MiB)", store_count(s.log_size, 1024, UINT32_MAX)},
      {"--log-files", takes::count, "Keep this many old logs (5)", store_count(s.log_files, 0, 1000)},
      {"--control", takes::path, "The socket for ctl", store(s.control)},
      {"--http", takes::text("HOST:PORT"), "Serve the API, metrics and the live page",
       [&s](const std::string& text) { s.http = sockets::Address(text).text(); }},
      {"--http-token", takes::text("TOKEN"), "Require this bearer token (or set GATORD_HTTP_TOKEN)",
       store(s.http_token)},
      {"--max-agents", takes::count, "Agents at once (10000)", store_count(s.limits.max_agents, 1, UINT32_MAX)},
      {"--keep-agents", takes::count, "Agents that stay in the report after they left (10000)",
       store_count(s.limits.keep_agents, 1, UINT32_MAX)},
      {"--keep-memory", takes::size, "Memory for the agents that have left (256MiB)",
       store_count(s.limits.keep_memory, 0, INT64_MAX)},
      {"--max-recording", takes::size, "Size of one recording (64GiB)",
       store_count(s.limits.max_recording, 1024, INT64_MAX)},
      {"--max-sessions", takes::count, "Sessions that are open at once (1024)",
       store_count(s.limits.max_sessions, 0, UINT32_MAX)},
      {"--session-timeout", takes::duration, "Fail a session that has had no agent and no request for this long (1h)",
       store_duration(s.limits.session_timeout)},
      {"--handshake-timeout", takes::duration, "Drop a peer that sends no metadata for this long (10s)",
       store_duration(s.limits.handshake_timeout)},
      {"--peer-timeout", takes::duration, "Drop a TCP peer whose machine is gone for this long (60s)",
       store_duration(s.limits.peer_timeout)},
  };
  add_layer_options(options, s.layers);
  add_limit_options(options, s.limits);
  return options;
}

std::string key_of(const Option& option) {
  std::string key = option.names.substr(option.names.rfind("--") + 2);
  std::ranges::replace(key, '-', '_');
  return key;
}

/// The value as the command line would give it.
std::string text_of(const TomlValue& value, support::Argument::Kind kind) {
  if (kind == support::Argument::none) return value.boolean() ? "true" : "false";
  if (kind == support::Argument::number) return value.as_typed();
  return value.string();
}

void apply(const Option& option, const TomlValue& value, const std::filesystem::path& folder) {
  std::string text = text_of(value, option.argument.kind);
  const bool is_file = option.argument.kind == support::Argument::path && !text.empty() && text != "-";
  if (is_file) text = folder / text;
  try {
    option.set(text);
  } catch (const std::runtime_error& error) {
    value.fail(error.what());
  }
}

using Flags = std::vector<std::pair<std::string, std::string>>;

bool has_flag(const Flags& flags, const std::string& names) {
  return std::ranges::count(flags, names, &Flags::value_type::first) > 0;
}

void apply_file(const std::vector<Option>& options, const std::string& path) {
  const TomlValue file = TomlValue::parse(support::read_text(path), path);
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  std::vector<std::string> keys;
  for (const Option& option : options) {
    if (option.set) keys.push_back(key_of(option));
  }
  file.allow_only(keys);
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
  std::vector<Option> options = options_of(settings);
  for (Option& option : options) {
    if (!option.set) continue;
    option.set = [&settings, name = option.names.substr(option.names.rfind("--")),
                  set = option.set](const std::string& value) {
      set(value);
      settings.given.insert(name);
    };
  }
  if (!config_.empty()) apply_file(options, config_);
  if (has_flag(flags_, "--listen")) settings.listen.clear();
  if (has_flag(flags_, "--allow")) settings.allow.clear();
  const mock::Labels labels_of_file = std::exchange(settings.labels, {});
  for (const auto& [names, value] : flags_) std::ranges::find(options, names, &Option::names)->set(value);
  settings.labels.insert(labels_of_file.begin(), labels_of_file.end());
  if (settings.http_token.empty()) settings.http_token = support::environment("GATORD_HTTP_TOKEN");
  if (settings.keep_recordings && settings.record.empty()) throw support::Error("--keep-recordings needs --record");
  const std::vector outputs{settings.report,   settings.junit,    settings.ready_file,
                            settings.pid_file, settings.log_file, settings.record};
  support::refuse_overwriting(outputs, {settings.commands, config_});
  return settings;
}

void add_configured_results(support::GivenPaths& given) {
  const auto config = given.find("--config");
  if (config == given.end()) return;
  const std::filesystem::path path = config->second;
  // Reading a pipe here would use it up.
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return;
  try {
    const TomlValue file = TomlValue::parse(support::read_text(path), path);
    Settings unused;
    for (const Option& option : options_of(unused)) {
      const TomlValue* value = option.argument.role == support::Argument::result ? file.find(key_of(option)) : nullptr;
      if (value != nullptr) given.try_emplace(option.names, path.parent_path() / value->string());
    }
  } catch (const std::runtime_error&) {
    return;  // Reading the settings reports it.
  }
}

void add_limit_options(std::vector<Option>& options, mock::Limits& limits) {
  constexpr std::uint64_t most = 1U << 30;
  options.insert(
      options.end(),
      {
          {"--max-packet", takes::size, "Length of a packet (16MiB)", store_count(limits.max_packet, 64, most)},
          {"--max-counters", takes::count, "Counters in a directory, each core counted (65536)",
           store_count(limits.max_counters, 1, protocol::uid_space)},
          {"--max-entities", takes::count, "Open spans, and layers, of one agent (65536)",
           store_count(limits.max_entities, 16, most)},
          {"--max-labels", takes::count, "Timeline labels of one agent (65536)",
           store_count(limits.max_labels, 64, most)},
          {"--max-findings", takes::count, "Different findings of one agent (100)",
           store_count(limits.max_findings, 1, most)},
      });
}

void add_layer_options(std::vector<Option>& options, report::LayerView& view) {
  using View = report::LayerView;
  options.insert(options.end(),
                 {
                     {"--top", takes::count, "Show this many layers of each network, and sum the rest",
                      [&view](const std::string& text) { view.top = support::count_option(text, 1, UINT32_MAX); }},
                     {"--all", takes::nothing, "Show every layer, with its whole name", store(view.all)},
                     {"--by", takes::text("GROUP"),
                      "Group layers by kind, backend or kernel, or spans by channel, track or thread",
                      store_choice(view.by, View::group_names)},
                     {"--order", takes::text("ORDER"), "Of the rows: time or execution",
                      store_choice(view.order, View::order_names)},
                 });
}

Option allow_option(std::vector<std::string>& codes) {
  return {"--allow", takes::text("CODE"), "Tolerate gatord-drops, lost-agent or a finding; may be repeated",
          [&codes](const std::string& text) { codes.push_back(script::parse_allowance(text)); }, Option::repeated};
}

Option label_option(mock::Labels& labels) {
  const auto add = [&labels](const std::string& text) {
    model::add_label(labels, text);
    model::check_labels(labels);
  };
  return {"--label", takes::text("KEY=VALUE"), "Give the agents and their records this label; may be repeated", add,
          Option::repeated};
}

Option where_option(mock::Labels& labels) {
  return {"--where", takes::text("KEY=VALUE"), "Only the agents with this label; may be repeated",
          [&labels](const std::string& text) { model::add_label(labels, text); }, Option::repeated};
}

Option style_option(report::DirectoryStyle& style) {
  static constexpr std::array<std::string_view, 2> names{"tables", "gatordmock"};
  return {"--style", takes::text("STYLE"), "Layout of the directory: tables or gatordmock", store_choice(style, names)};
}

}  // namespace gatord::daemon
