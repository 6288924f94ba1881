#include <unistd.h>

#include <algorithm>
#include <thread>

#include <fmt/format.h>

#include "server/cli/commands.hpp"
#include "server/control/control_socket.hpp"
#include "server/control/watch.hpp"
#include "server/daemon/settings_reader.hpp"
#include "support/error.hpp"
#include "support/files/file.hpp"
#include "support/text/json_writer.hpp"
#include "support/text/text.hpp"

namespace gatord::cli {
namespace {

using control::Client;
using support::print;

struct CtlOptions {
  std::string control;
  std::optional<mock::AgentId> agent;
  bool json = false;
  report::LayerView layers;
  std::vector<std::string> words;
};

int status(const Client& client, const CtlOptions& options) {
  constexpr std::size_t departed_shown = 20;
  if (options.json) {
    print(client.get("/api/v1/agents"));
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
                               options.agent ? fmt::format("&agent={}", *options.agent) : "")));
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

int send(const Client& client, const CtlOptions& options) {
  const Client::Answer answer = client.post("/api/v1/commands", support::json_object([&](support::JsonWriter& json) {
                                              json.field("command", line_of(std::span(options.words).subspan(1)));
                                              if (options.agent) json.field("agent", *options.agent);
                                            }));
  if (answer.status != 200 && answer.status != 409) throw support::Error(answer.message);
  print(fmt::format("{}: {}\n", answer.status == 200 ? "ok" : "FAILED", support::printable(answer.message)));
  return answer.status == 200 ? support::exit_passed : support::exit_failed;
}

int stop(const Client& client) {
  const Client::Answer answer = client.post("/api/v1/stop", "{}");
  if (answer.status != 200) throw support::Error(answer.message);
  return support::exit_passed;
}

int ctl(const CtlOptions& options) {
  const std::vector<std::string> actions{"status", "dump", "watch", "send", "stop"};
  const std::string& action = options.words.front();
  if (std::ranges::find(actions, action) == actions.end())
    throw support::Error("unknown action \"" + action + '"' + support::suggestion(action, actions));
  if (action != "send" && options.words.size() > 1)
    throw support::Error(action + " takes no arguments; choose an agent with --agent");

  const Client client(options.control.empty() ? control::find_control_socket() : options.control);
  if (action == "status") return status(client, options);
  if (action == "dump") return dump(client, options);
  if (action == "send") return send(client, options);
  if (action == "stop") return stop(client);
  watch(client, options.agent);
  return support::exit_passed;
}

}  // namespace

Subcommand ctl_command() {
  using support::store;
  const auto o = std::make_shared<CtlOptions>();
  std::vector<support::Option> options{
      {"action", takes::text("ACTION"), "status, dump, watch, send COMMAND or stop", store(o->words),
       support::Option::one_or_more},
      {"--control", takes::path, "The server's socket, if there are several servers", store(o->control)},
      {"--agent", takes::text("ID"), "Only this agent",
       [o](const std::string& text) { o->agent = support::count_option(text, 1, UINT64_MAX); }},
      {"--json", takes::nothing, "For status and dump: print JSON", store(o->json)}};
  daemon::add_layer_options(options, o->layers);
  return {"ctl", "Look inside a running server, command its agents, or stop it", std::move(options),
          [o] { return ctl(*o); }};
}

}  // namespace gatord::cli
