#include <unistd.h>

#include <algorithm>
#include <thread>

#include <fmt/format.h>

#include "server/cli/commands.hpp"
#include "server/control/control_socket.hpp"
#include "server/control/watch.hpp"
#include "server/daemon/settings_reader.hpp"
#include "server/http/arguments.hpp"
#include "support/error.hpp"
#include "support/files/file.hpp"
#include "support/files/input_file.hpp"
#include "support/files/output_file.hpp"
#include "support/text/json_writer.hpp"
#include "support/text/text.hpp"

namespace gatord::cli {
namespace {

using control::Client;
using support::print;

struct CtlOptions {
  std::string control;
  mock::Choice choice;
  std::string commands;
  std::string junit;
  std::optional<std::string> wait;
  bool json = false;
  report::LayerView layers;
  std::vector<std::string> words;
};

int status(const Client& client, const CtlOptions& options) {
  constexpr std::size_t departed_shown = 20;
  if (options.json) {
    print(client.get("/api/v1/agents?" + http::query_of(options.choice)));
    return support::exit_passed;
  }
  const Client::Status before = client.status();
  if (before.connected > 0) std::this_thread::sleep_for(std::chrono::milliseconds(300));
  const Client::Status now = client.status();
  print(status_text(before, now, support::Terminal::of(STDOUT_FILENO), now.connected + departed_shown));
  return support::exit_passed;
}

int dump(const Client& client, const CtlOptions& options) {
  const auto terminal = support::Terminal::of(STDOUT_FILENO);
  const report::LayerView& view = options.layers;
  print(client.get(fmt::format("/api/v1/{}?width={}&colour={:d}&top={}&all={:d}&by={}&order={}{}",
                               options.json ? "report" : "dump", terminal.width, terminal.colour, view.top, view.all,
                               report::LayerView::group_names.at(static_cast<std::size_t>(view.by)),
                               report::LayerView::order_names.at(static_cast<std::size_t>(view.order)),
                               http::query_of(options.choice))));
  return support::exit_passed;
}

/// One argument is the line itself. Of several, the shell has taken the quotes from names, which get them back here.
std::string line_of(std::span<const std::string> words) {
  if (words.empty()) throw support::Error("send needs a command, such as: send 'AWAIT inferences >= 10 WITHIN 5s'");
  std::string line = words.front();
  for (const std::string& word : words.subspan(1)) {
    const bool needs_quotes = word.find(' ') != std::string::npos && word.find_first_of("\"<>=") == std::string::npos;
    line += needs_quotes ? " \"" + word + '"' : ' ' + word;
  }
  return line;
}

void write_choice(support::JsonWriter& json, const mock::Choice& choice) {
  if (choice.agent) json.field("agent", *choice.agent);
  if (choice.since) json.field("since", *choice.since);
  if (!choice.pids.empty()) json.values("pid", choice.pids);
  if (choice.process) json.field("process", *choice.process);
}

int send(const Client& client, const CtlOptions& options) {
  const Client::Answer answer = client.post("/api/v1/commands", support::json_object([&](support::JsonWriter& json) {
                                              json.field("command", line_of(std::span(options.words).subspan(1)));
                                              write_choice(json, options.choice);
                                            }));
  if (answer.status != 200 && answer.status != 409) throw support::Error(answer.message);
  print(fmt::format("{}: {}\n", answer.status == 200 ? "ok" : "FAILED", support::printable(answer.message)));
  return answer.status == 200 ? support::exit_passed : support::exit_failed;
}

void write_wait(support::JsonWriter& json, const std::optional<std::string>& wait) {
  if (wait) json.field("wait", fmt::format("{}ns", support::duration_option(wait->empty() ? "50min" : *wait).count()));
}

int check(const Client& client, const CtlOptions& options) {
  if (options.commands.empty()) throw support::Error("check needs a command file: -f FILE");
  const std::string commands = support::read_text(options.commands);
  parse_conditions(commands, options.commands);
  std::optional<support::OutputFile> junit;
  support::OutputFile::refuse_same_file(options.commands, options.junit);
  if (!options.junit.empty()) junit.emplace(options.junit);
  const auto terminal = support::Terminal::of(STDOUT_FILENO);
  const Client::Answer answer =
      client.post(fmt::format("/api/v1/check?width={}&colour={:d}", terminal.width, terminal.colour),
                  support::json_object([&](support::JsonWriter& json) {
                    json.field("commands", commands);
                    json.field("name", options.commands);
                    write_wait(json, options.wait);
                    write_choice(json, options.choice);
                  }));
  if (answer.status != 200 && answer.status != 409) throw support::Error(answer.message);
  if (junit) junit->write_whole(answer.junit);
  print(answer.message);
  return answer.status == 200 ? support::exit_passed : support::exit_failed;
}

/// For reset, reload and stop.
int order(const Client& client, const CtlOptions& options) {
  const std::string& action = options.words.front();
  const Client::Answer answer = client.post(
      "/api/v1/" + action, support::json_object([&](support::JsonWriter& json) { write_wait(json, options.wait); }));
  if (answer.status != 200) throw support::Error(answer.message);
  if (action != "stop")
    print(support::printable(answer.message) + '\n');
  else if (answer.message != "stopped")
    support::complain(answer.message);
  return support::exit_passed;
}

int ctl(const CtlOptions& options) {
  const std::vector<std::string> actions{"status", "dump", "watch", "send", "check", "mark", "reset", "reload", "stop"};
  const std::string& action = options.words.front();
  if (std::ranges::find(actions, action) == actions.end())
    throw support::Error("unknown action \"" + action + '"' + support::suggestion(action, actions));
  if (action != "send" && options.words.size() > 1)
    throw support::Error(action + " takes no arguments; choose an agent with --agent");
  const bool is_order = action == "reset" || action == "reload" || action == "stop";
  if ((is_order || action == "mark") && options.choice.filters())
    throw support::Error(action + " takes no choice of agents");
  if (action == "reset" && options.choice.agent) throw support::Error("reset takes no choice of agents");
  if (action != "check" && !(options.commands + options.junit).empty())
    throw support::Error("-f and --junit go with check");
  if (action != "check" && action != "stop" && options.wait) throw support::Error("--wait goes with check and stop");

  const Client client(options.control.empty() ? control::find_control_socket() : options.control, options.choice);
  if (is_order) return order(client, options);
  if (action == "status") return status(client, options);
  if (action == "dump") return dump(client, options);
  if (action == "send") return send(client, options);
  if (action == "check") return check(client, options);
  if (action == "mark")
    print(fmt::format("{}\n", client.mark()));
  else
    watch(client, options.choice.agent);
  return support::exit_passed;
}

}  // namespace

Subcommand ctl_command() {
  using support::count_option;
  using support::Option;
  using support::store;
  const auto o = std::make_shared<CtlOptions>();
  std::vector<Option> options{
      {"action", takes::text("ACTION"), "status, dump, watch, send COMMAND, mark, check, reset, reload or stop",
       store(o->words), Option::one_or_more},
      {"--control", takes::path, "The server's socket, if there are several servers", store(o->control)},
      {"--agent", takes::text("ID"), "Only this agent",
       [o](const std::string& text) { o->choice.agent = count_option(text, 1, UINT64_MAX); }},
      {"--since", takes::text("ID"), "Only the agents that came after this one, which mark prints",
       [o](const std::string& text) { o->choice.since = count_option(text, 0, UINT64_MAX); }},
      {"--pid", takes::count, "Only the agents of this process; may be repeated",
       [o](const std::string& text) {
         o->choice.pids.push_back(static_cast<std::uint32_t>(count_option(text, 0, UINT32_MAX)));
       },
       Option::repeated},
      {"--process", takes::text("GLOB"), "Only the agents of processes with such a name",
       [o](const std::string& text) { o->choice.process = text; }},
      {"-f,--file,--commands", takes::file, "For check: the command file with the expectations", store(o->commands)},
      {"--junit", takes::file, "For check: write JUnit XML", store(o->junit)},
      {"--wait", takes::duration, "For stop and check: how long agents get to leave first",
       [o](const std::string& text) { o->wait = text; }, Option::may_lack_value},
      {"--json", takes::nothing, "For status and dump: print JSON", store(o->json)}};
  daemon::add_layer_options(options, o->layers);
  return {"ctl", "Look inside a running server, command its agents, or stop it", std::move(options),
          [o] { return ctl(*o); }};
}

}  // namespace gatord::cli
