#include "server/supervisor/remote_run.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <set>

#include "server/control/client.hpp"
#include "server/supervisor/own_guests.hpp"
#include "server/supervisor/relay.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::supervisor {
namespace {

using Agent = control::Client::AgentSummary;

/// The agents that the program has brought.
class OwnAgents {
 public:
  explicit OwnAgents(const RemoteServer& server)
      : client_(server.api, {.since = control::Client(server.api).mark()}), is_shared_(server.is_shared) {}

  void adopt(std::uint64_t process) { processes_.insert(process); }
  [[nodiscard]] const std::set<std::uint64_t>& processes() const { return processes_; }

  std::vector<Agent> list() {
    std::vector<Agent> agents = client_.status().agents;
    for (const Agent& agent : agents) {
      // On a server of the test's own, a process that has gone is taken for the program's.
      if (!processes_.contains(agent.pid) && ProcessTree::contains(static_cast<pid_t>(agent.pid)).value_or(!is_shared_))
        adopt(agent.pid);
    }
    std::erase_if(agents, [this](const Agent& agent) { return !processes_.contains(agent.pid); });
    return agents;
  }

  /// Whether one is connected whose process is alive, or else one whose process has gone.
  bool is_any_connected(bool alive) {
    return std::ranges::any_of(list(), [alive](const Agent& agent) {
      return agent.connected && ProcessTree::contains(static_cast<pid_t>(agent.pid)).value_or(false) == alive;
    });
  }

 private:
  control::Client client_;
  bool is_shared_;
  std::set<std::uint64_t> processes_;
};

std::vector<preloading::Witness> witnesses_of(const std::vector<Agent>& agents) {
  std::vector<preloading::Witness> witnesses;
  witnesses.reserve(agents.size());
  for (const Agent& agent : agents) {
    witnesses.push_back({agent.id, static_cast<std::uint32_t>(agent.pid), agent.is_armnn,
                         agent.allowed.find("unfinished-stream") != std::string::npos, 0, agent.source});
  }
  return witnesses;
}

std::string run_and_report(const RemoteServer& server, const Launch& launch) {
  support::Signals signals(supervised_signals());
  // The test that waits for this process must not leave its program behind.
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  const control::Client client(server.api);
  preloading::Destination destination = client.destination(launch.program_name());
  destination.address = server.address;
  if (server.is_shared) destination.socket.clear();
  preloading::Preload preload(launch.preload, launch.library());
  Variables variables = preload.variables(destination);
  if (server.hides_token) variables["GATORD_HTTP_TOKEN"] = "";

  OwnAgents agents(server);
  const auto deadline = support::deadline_after(launch.timeout.value_or(support::Duration::max()));
  const bool has_sockets = !destination.socket.empty();
  const bool may_be_static = has_sockets && preload.use() != preloading::Use::required;
  OwnGuests guests({.of_armnn = may_be_static, .of_annotations = has_sockets}, false);
  std::optional<Relay> relay;
  if (has_sockets) relay.emplace(guests, destination.socket);
  const auto catch_up = [&] {
    if (relay) relay->catch_up();
  };
  const auto awaits_agents = [&] { return (relay && relay->is_busy()) || agents.is_any_connected(true); };
  const auto has_to_stop = [&] {
    guests.drain_strangers();
    return false;
  };
  Outcome program = supervise(launch, variables, signals, {catch_up, awaits_agents, has_to_stop});
  agents.adopt(static_cast<std::uint64_t>(program.program));
  for (const auto& [process, open] : preload.close_log().open_runtimes) agents.adopt(process);
  // The server has not read all until it has seen the end of each stream.
  while (!program.timed_out && agents.is_any_connected(false)) {
    const int signal = signals.wait(std::chrono::milliseconds(5)).number;
    program.timed_out = support::Clock::now() >= deadline || (signal != 0 && signal != SIGCHLD);
  }
  program.peak_memory.include(preload.close_log().memory);
  if (!server.is_shared) client.note_program_memory(program.peak_memory);

  const std::vector<Agent> heard = agents.list();
  const preloading::Result preloaded = preload.result(witnesses_of(heard));
  return support::json_object([&](support::JsonWriter& json) {
    json.field("returncode", program.fatal_signal != 0 ? -program.fatal_signal : program.status);
    json.field("timed_out", program.timed_out);
    json.field("failure", preloaded.failure.value_or(guests.failure(program).value_or("")));
    json.values("advice", preloaded.advice);
    json.field("agents", heard.size());
    json.values("pids", agents.processes());
  });
}

}  // namespace

std::string run_against(const RemoteServer& server, const Launch& launch) {
  try {
    return run_and_report(server, launch);
  } catch (const CannotStart& error) {
    return support::json_object([&](support::JsonWriter& json) { json.field("errno", error.cause.value()); });
  } catch (const support::Error& error) {
    return support::json_object([&](support::JsonWriter& json) { json.field("error", error.what()); });
  }
}

}  // namespace gatord::supervisor
