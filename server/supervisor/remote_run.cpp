#include "server/supervisor/remote_run.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <set>
#include <thread>

#include "server/control/client.hpp"
#include "server/supervisor/own_guests.hpp"
#include "server/supervisor/relay.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::supervisor {
namespace {

using Agent = control::Client::AgentSummary;

/// The server answers a wait as soon as it is over. But a request cannot be interrupted, so each one is kept short.
constexpr support::Duration longest_request = std::chrono::milliseconds(200);

enum class Process : bool { gone, running };

Process state_of(const Agent& agent) {
  const bool is_running = ProcessTree::contains(static_cast<pid_t>(agent.pid)).value_or(false);
  return is_running ? Process::running : Process::gone;
}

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
      if (processes_.contains(agent.pid)) continue;
      // On a server of the test's own, a process that has gone is taken for the program's.
      const bool is_own = ProcessTree::contains(static_cast<pid_t>(agent.pid)).value_or(!is_shared_);
      if (is_own) adopt(agent.pid);
    }
    std::erase_if(agents, [this](const Agent& agent) { return !processes_.contains(agent.pid); });
    return agents;
  }

  /// Whether an agent is connected whose process is in that state.
  bool is_any_connected(Process state) {
    return std::ranges::any_of(list(),
                               [state](const Agent& agent) { return agent.connected && state_of(agent) == state; });
  }

  [[nodiscard]] const control::Client& client() const { return client_; }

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

/// Wakes `signals` whenever an agent has come or gone.
class TurnoverWatcher {
 public:
  TurnoverWatcher(const control::Client& client, const support::Signals& signals)
      : thread_([&client, &signals](const std::stop_token& stop) { watch(client, signals, stop); }) {}

 private:
  static void watch(const control::Client& client, const support::Signals& signals, const std::stop_token& stop) {
    std::uint64_t known = 0;
    try {
      while (!stop.stop_requested()) {
        const std::uint64_t turnover = client.await_turnover(known, longest_request);
        if (turnover != known) signals.wake();
        known = turnover;
      }
    } catch (const std::exception&) {
      signals.wake();  // If the server has gone, the main thread's own request reports that.
    }
  }

  std::jthread thread_;
};

/// The server has not read all until it has seen the end of each stream. False if the deadline or a signal came first.
bool wait_until_all_is_read(OwnAgents& agents, support::Signals& signals, support::Clock::time_point deadline) {
  std::uint64_t turnover = 0;
  while (agents.is_any_connected(Process::gone)) {
    const int signal = signals.wait(support::Duration::zero()).number;
    const support::Duration time_left = deadline - support::Clock::now();
    if (time_left <= support::Duration::zero() || (signal != 0 && signal != SIGCHLD)) return false;
    turnover = agents.client().await_turnover(turnover, std::min(time_left, longest_request));
  }
  return true;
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
  if (has_sockets) relay.emplace(guests, destination.socket, [&signals] { signals.wake(); });
  std::optional<TurnoverWatcher> watcher;
  ServerLink link;
  link.on_linger = [&] {
    if (!watcher) watcher.emplace(agents.client(), signals);
  };
  if (relay) link.catch_up = [&] { relay->catch_up(); };
  link.awaits_agents = [&] { return (relay && relay->is_busy()) || agents.is_any_connected(Process::running); };
  Outcome program = supervise(launch, variables, signals, link);
  agents.adopt(static_cast<std::uint64_t>(program.program));
  for (const auto& [process, open] : preload.close_log().open_runtimes) agents.adopt(process);
  if (!program.timed_out) program.timed_out = !wait_until_all_is_read(agents, signals, deadline);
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
