#include <unistd.h>

#include <algorithm>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/cli/commands.hpp"
#include "server/control/control_socket.hpp"
#include "server/control/remote_session.hpp"
#include "server/control/watch.hpp"
#include "server/daemon/settings_reader.hpp"
#include "server/daemon/stop.hpp"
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
  std::vector<std::string> allow;
  std::vector<std::string> words;
  mock::SessionOptions session{.listen = {}};
};

int status(const Client& client, const CtlOptions& options) {
  constexpr std::size_t departed_shown = 20;
  if (options.json) {
    print(client.get("/api/v1/agents?" + http::query_of(options.choice)));
    return support::exit_passed;
  }
  const Client::Status before = client.status();
  // A rate needs two readings.
  if (before.connected > 0) std::this_thread::sleep_for(std::chrono::milliseconds(300));
  const Client::Status now = client.status();
  print(status_text(before, now, support::Terminal::of(STDOUT_FILENO), now.connected + departed_shown));
  return support::exit_passed;
}

int dump(const Client& client, const CtlOptions& options) {
  const report::LayerView& view = options.layers;
  const std::string choice = http::query_of(options.choice);
  if (options.json) {
    if (view != report::LayerView()) throw support::Error("--top, --all, --by and --order do not go with --json");
    print(client.get("/api/v1/report?" + choice));
    return support::exit_passed;
  }
  const auto terminal = support::Terminal::of(STDOUT_FILENO);
  print(client.get("/api/v1/dump?" + control::text_query(terminal, view) + choice));
  return support::exit_passed;
}

int watch(const Client& client, const CtlOptions& options) {
  control::watch(client, options.choice.agent);
  return support::exit_passed;
}

int mark(const Client& client, const CtlOptions& /*options*/) {
  print(fmt::format("{}\n", client.mark()));
  return support::exit_passed;
}

std::string line_of(const std::vector<std::string>& words) {
  if (words.empty()) throw support::Error("send needs a command, such as: send 'AWAIT inferences >= 10 WITHIN 5s'");
  return fmt::to_string(fmt::join(words, " "));
}

int send(const Client& client, const CtlOptions& options) {
  const std::string body = support::json_object([&](support::JsonWriter& json) {
    json.field("command", line_of(options.words));
    http::write_choice(json, options.choice);
  });
  const Client::Answer answer = client.post("/api/v1/commands", body);
  if (answer.status != 200 && answer.status != 409) throw support::Error(answer.message);
  print(fmt::format("{}: {}\n", answer.status == 200 ? "ok" : "FAILED", support::printable(answer.message)));
  return answer.status == 200 ? support::exit_passed : support::exit_failed;
}

std::optional<support::Duration> wait_of(const CtlOptions& options) {
  if (!options.wait) return std::nullopt;
  return options.wait->empty() ? std::chrono::minutes(50) : support::duration_option(*options.wait);
}

void write_wait(support::JsonWriter& json, const CtlOptions& options) {
  if (const auto wait = wait_of(options)) json.field("wait", fmt::format("{}ns", wait->count()));
}

/// Prints and writes the verdict that `ask` gets from the server.
int give_verdict(const CtlOptions& options, const std::function<Client::Answer(const support::Terminal&)>& ask) {
  std::optional<support::OutputFile> junit;
  if (!options.junit.empty()) junit.emplace(options.junit);
  const Client::Answer answer = ask(support::Terminal::of(STDOUT_FILENO));
  if (answer.status != 200 && answer.status != 409) throw support::Error(answer.message);
  if (junit) junit->write_whole(answer.junit);
  print(answer.message);
  return answer.status == 200 ? support::exit_passed : support::exit_failed;
}

int open_session(const Client& /*client*/, const CtlOptions& options) {
  control::RemoteSession::Request request{options.session};
  request.options.allow = options.allow;
  request.options.commands_name = options.commands;
  if (!options.commands.empty()) request.options.commands = support::read_text(options.commands);
  const control::RemoteSession session(options.control, request);
  print(support::json_object([&](support::JsonWriter& json) {
    json.field("session", session.token());
    json.field("address", session.address());
  }));
  return support::exit_passed;
}

int close_session(const Client& client, const CtlOptions& options) {
  return give_verdict(options, [&](const support::Terminal& terminal) {
    return control::RemoteSession(client).close(wait_of(options), control::text_query(terminal, options.layers));
  });
}

int check(const Client& client, const CtlOptions& options) {
  const std::string commands = support::read_text(options.commands);
  parse_checks(commands, options.commands, options.allow);
  const std::string body = support::json_object([&](support::JsonWriter& json) {
    json.field("commands", commands);
    json.field("name", options.commands);
    json.values("allow", options.allow);
    write_wait(json, options);
    http::write_choice(json, options.choice);
  });
  return give_verdict(options, [&](const support::Terminal& terminal) {
    return client.post(fmt::format("/api/v1/check?width={}&colour={:d}", terminal.width, terminal.colour), body);
  });
}

int order(const Client& client, const std::string& action) {
  const Client::Answer answer = client.post("/api/v1/" + action, "{}");
  if (answer.status != 200) throw support::Error(answer.message);
  print(support::printable(answer.message) + '\n');
  return support::exit_passed;
}

int reset(const Client& client, const CtlOptions& /*options*/) { return order(client, "reset"); }
int reload(const Client& client, const CtlOptions& /*options*/) { return order(client, "reload"); }

void announce_usual_wait(const Client& client) {
  const auto is_awaited = [](const Client::AgentSummary& agent) { return agent.connected && agent.is_armnn; };
  const auto count = static_cast<std::uint64_t>(std::ranges::count_if(client.status().agents, is_awaited));
  if (count > 0) {
    support::complain(fmt::format("waiting up to {} s for {} to finish; --wait 0 stops at once",
                                  daemon::Stop::usual_wait.count(), support::counted(count, "Arm NN application")));
  }
}

int stop(const Client& client, const CtlOptions& options) {
  if (!options.wait) announce_usual_wait(client);
  const Client::Answer answer =
      client.post("/api/v1/stop", support::json_object([&](support::JsonWriter& json) { write_wait(json, options); }));
  if (answer.status != 200 && answer.status != 409) throw support::Error(answer.message);
  if (answer.message != "stopped") support::complain(answer.message);
  return answer.status == 200 ? support::exit_passed : support::exit_failed;
}

using support::Option;

std::vector<Option> with_choice(mock::Choice& choice, std::vector<Option> options) {
  using support::count_option;
  const auto add_pid = [&choice](const std::string& text) {
    choice.pids.push_back(static_cast<std::uint32_t>(count_option(text, 0, UINT32_MAX)));
  };
  options.insert(
      options.end(),
      {{"--agent", takes::text("ID"), "Only this agent",
        [&choice](const std::string& text) { choice.agent = count_option(text, 1, UINT64_MAX); }},
       {"--since", takes::text("ID"), "Only the agents that came after this one, which mark prints",
        [&choice](const std::string& text) { choice.since = count_option(text, 0, UINT64_MAX); }},
       {"--pid", takes::count, "Only the agents of this process; may be repeated", add_pid, Option::repeated},
       {"--process", takes::text("GLOB"), "Only the agents of processes with such a name",
        [&choice](const std::string& text) { choice.process = text; }},
       {"--session", takes::text("SESSION"), "Only the agents of this session",
        [&choice](const std::string& text) { choice.session = text; }},
       daemon::where_option(choice.where)});
  return options;
}

}  // namespace

Subcommand ctl_command() {
  using support::store;
  const auto o = std::make_shared<CtlOptions>();
  const auto action = [o](const char* name, const char* help, int (*act)(const Client&, const CtlOptions&),
                          std::vector<Option> options = {}) {
    options.push_back(
        {"--control", takes::path, "The server's socket, if there are several servers", store(o->control)});
    const auto run = [o, act] {
      if (o->control.empty()) o->control = control::find_control_socket();
      const auto fallbacks = o->choice.session ? control::stopping_servers(o->control) : std::vector<std::string>();
      return act(Client(o->control, o->choice, fallbacks), *o);
    };
    return Subcommand{name, help, std::move(options), run};
  };
  const Option json{"--json", takes::nothing, "Print JSON", store(o->json)};
  const Option wait{"--wait", takes::duration, "How long agents get to leave first",
                    [o](const std::string& text) { o->wait = text; }, Option::may_lack_value};
  const Option junit{"--junit", takes::result, "Write JUnit XML", store(o->junit)};
  std::vector<Option> of_dump{json};
  daemon::add_layer_options(of_dump, o->layers);
  const std::vector<Option> of_send{
      {"line", takes::text("LINE"), "A line of a command file", store(o->words), Option::repeated}};
  const std::vector<Option> of_check{{"-f,--file,--commands", takes::file, "The command file with the expectations",
                                      store(o->commands), Option::required},
                                     daemon::allow_option(o->allow),
                                     junit,
                                     wait};
  const std::vector<Option> of_open{
      {"-f,--file,--commands", takes::file, "Run this command file for each of its agents", store(o->commands)},
      daemon::allow_option(o->allow),
      daemon::label_option(o->session.labels),
      {"--listen", takes::text("ADDR"), "Its address (a free port on loopback); may be repeated",
       store(o->session.listen), Option::repeated}};
  std::vector<Option> of_close{{"session", takes::text("SESSION"), "What open printed",
                                [o](const std::string& text) { o->choice.session = text; }, Option::required},
                               junit,
                               wait};
  daemon::add_layer_options(of_close, o->layers);
  return {.name = "ctl",
          .help = "Look inside a running server, command its agents, or stop it",
          .actions = {action("open", "Open a session, and print its token and its address", open_session, of_open),
                      action("close", "Close a session, and give its verdict", close_session, of_close),
                      action("status", "List the agents", status, with_choice(o->choice, {json})),
                      action("dump", "Show directories and values", dump, with_choice(o->choice, of_dump)),
                      action("watch", "Show a live table", watch, with_choice(o->choice, {})),
                      action("send", "Run one line of a command file", send, with_choice(o->choice, of_send)),
                      action("mark", "Print the highest id so far, for --since", mark),
                      action("check", "Judge agents by a command file", check, with_choice(o->choice, of_check)),
                      action("reset", "Forget the agents that have left", reset),
                      action("reload", "Read the command file again, and reopen the log", reload),
                      action("stop", "Stop the server", stop, {wait})}};
}

}  // namespace gatord::cli
