#include "server/supervisor/remote_run.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <set>

#include "server/script/parser.hpp"
#include "server/supervisor/own_guests.hpp"
#include "server/supervisor/relay.hpp"
#include "server/supervisor/run.hpp"
#include "support/files/input_file.hpp"
#include "support/files/output_file.hpp"
#include "support/files/processes.hpp"
#include "support/options/command_line.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::supervisor {
namespace {

using control::RemoteSession;

/// Answers the supervisor's questions by asking the server. If that fails, the program has to stop.
class SessionLink {
 public:
  SessionLink(const RemoteSession& session, std::uint64_t agents_wanted)
      : session_(session), agents_wanted_(agents_wanted) {}

  void catch_up() { await_turnover(support::Duration::zero()); }

  /// A request cannot be interrupted by a signal, so each wait is short.
  bool awaits_agents() {
    await_turnover(has_asked_for_agents_ ? std::chrono::milliseconds(100) : support::Duration::zero());
    has_asked_for_agents_ = true;
    return !failure_ && (turnover_.connected > 0 || turnover_.left < agents_wanted_);
  }

  /// Its requests also keep the session in use.
  bool has_to_stop() {
    if (failure_ || support::Clock::now() < next_request_) return failure_.has_value();
    next_request_ = support::deadline_after(request_period);
    failure_ = support::failure_of([this] {
      if (!session_.is_open()) throw support::Error("the session was closed while the program ran");
    });
    return failure_.has_value();
  }

  [[nodiscard]] const support::Failure& failure() const { return failure_; }

 private:
  static constexpr std::chrono::milliseconds request_period{500};

  void await_turnover(support::Duration timeout) {
    if (!failure_)
      failure_ = support::failure_of([&] { turnover_ = session_.await_turnover(turnover_.count, timeout); });
  }

  const RemoteSession& session_;
  std::uint64_t agents_wanted_;
  RemoteSession::Turnover turnover_;
  bool has_asked_for_agents_ = false;
  support::Clock::time_point next_request_ = support::deadline_after(request_period);
  support::Failure failure_;
};

struct RemoteSetup {
  std::uint64_t agents_wanted = 0;
  bool has_own_addresses = false;
  bool asks_for_annotations = false;
  Variables extra{};
  std::function<void(pid_t)> on_start = [](pid_t /*program*/) {};
};

struct RemoteOutcome {
  Outcome program;
  RemoteSession::ProgramResult result;
};

/// The program's processes are heard on each fixed socket that is free, or that the server has.
void note_fixed_sockets(const Relay& relay, const std::vector<std::string>& of_server, Outcome& program) {
  const auto note_if_armnn = [&](const std::vector<std::string>& addresses) {
    if (std::ranges::count(addresses, mock::armnn_address) > 0) program.fixed_addresses = {mock::armnn_address};
  };
  note_if_armnn(relay.addresses().of_agents);
  note_if_armnn(of_server);
  program.taken_addresses = relay.addresses().taken;
}

RemoteOutcome run_in_session(const RemoteSession& session, const Launch& launch, support::Signals& signals,
                             const RemoteSetup& setup) {
  preloading::Preload preload(launch.preload, launch.library());
  preloading::Destination destination = session.destination(launch.program_name());
  const std::vector<std::string> claimed =
      session.claim(support::process_facts("self").value_or(support::ProcessFacts()).id);
  // Those of the server are free for a moment in an upgrade, and its successor needs them.
  const auto is_of_armnn = [](const std::string& socket) { return socket == mock::armnn_address; };
  const bool server_has_armnn = std::ranges::any_of(claimed, is_of_armnn);
  const bool server_has_annotations = !std::ranges::all_of(claimed, is_of_armnn);
  const bool wants_armnn = preload.use() != preloading::Use::required && !setup.has_own_addresses;
  OwnGuests guests({.of_armnn = wants_armnn && !server_has_armnn, .of_annotations = !server_has_annotations}, false);
  const auto wake = [&signals] { signals.wake(); };
  Relay relay = destination.socket.empty() ? Relay(guests, destination.address, destination.annotation_ports, wake)
                                           : Relay(guests, destination.socket, wake);
  if (destination.socket.empty()) destination.socket = relay.addresses().private_socket;
  Variables variables = setup.extra;
  variables.merge(preload.variables(destination));

  SessionLink server(session, setup.agents_wanted);
  const auto catch_up = [&] {
    relay.catch_up();
    if (!claimed.empty()) server.catch_up();
  };
  const auto awaits_agents = [&] {
    // The wait is in the request, so the supervisor is to ask again at once.
    signals.wake();
    const bool is_relaying = relay.is_busy();
    return server.awaits_agents() || is_relaying;
  };
  Outcome program = supervise(launch, variables, signals,
                              {setup.on_start, catch_up, awaits_agents, [&] { return server.has_to_stop(); }});
  if (server.failure()) throw support::Error(*server.failure());
  if (relay.has_dropped_one()) throw support::Error("a connection of the program could not be carried to the server");
  program.preload = preload.account();
  program.asks_for_annotations = setup.asks_for_annotations;
  program.has_missed_a_peer = guests.has_missed_one();
  note_fixed_sockets(relay, claimed, program);
  return {program, session.end_program(program)};
}

void refuse_server_options(const Launch& launch, const daemon::Settings& settings) {
  static const std::set<std::string> of_session{"--commands",    "--allow",  "--label",  "--like",  "--listen",
                                                "--annotations", "--agents", "--report", "--junit", "--quiet",
                                                "--style",       "--top",    "--all",    "--by",    "--order"};
  if (launch.is_isolated) throw support::Error("--isolate does not go with --server, which could then not be reached");
  for (const std::string& option : settings.given) {
    if (!of_session.contains(option))
      throw support::Error(option + " does not go with --server; give it to the server");
  }
}

RemoteSession::Request request_of(const daemon::Settings& settings) {
  RemoteSession::Request request{.options = {.commands_name = settings.commands,
                                             .labels = settings.labels,
                                             .listen = settings.listen,
                                             .allow = settings.allow,
                                             .like_gatord = settings.like_gatord},
                                 .runs_program = true,
                                 .agents_wanted = settings.agents};
  if (settings.commands.empty()) return request;
  request.options.commands = support::read_text(settings.commands);
  warn_of_idle_file(
      script::parse_script(request.options.commands, settings.commands, script::Syntax::strict, settings.allow),
      settings.commands);
  return request;
}

}  // namespace

int run_on_server(const std::string& server, const Launch& launch, const daemon::Settings& settings) {
  refuse_server_options(launch, settings);
  std::optional<support::OutputFile> report;
  std::optional<support::OutputFile> junit;
  if (!settings.report.empty()) report.emplace(settings.report);
  if (!settings.junit.empty()) junit.emplace(settings.junit);
  const RemoteSession::Request request = request_of(settings);
  support::Signals signals(supervised_signals());
  const RemoteSession session(server, request);
  int status = 0;
  try {
    status = run_in_session(session, launch, signals, {settings.agents, !settings.listen.empty(), settings.annotations})
                 .program.status;
  } catch (const support::Error&) {
    // Its place is freed, if the server is still there.
    static_cast<void>(support::failure_of([&] { return session.close(support::Duration::zero(), "brief=1"); }));
    throw;
  }

  const int stream = settings.quiet ? STDERR_FILENO : STDOUT_FILENO;
  const std::string query =
      control::text_query(support::Terminal::of(stream), settings.layers) + (settings.quiet ? "&brief=1" : "");
  const control::Client::Answer answer = session.close(support::Duration::zero(), query);
  const bool has_passed = answer.status == 200;
  const support::Failure unwritten = support::failure_of([&] {
    if (junit) junit->write_whole(answer.junit);
    if (report) report->write_whole(session.report());
  });
  // If standard output is broken, the verdict must still be seen.
  if (!(settings.quiet && has_passed) && support::write_all(stream, answer.message))
    support::write_all(STDERR_FILENO, answer.message);
  if (unwritten) {
    support::complain(*unwritten);
    if (has_passed) support::discard_earlier_result(settings.junit);
  }
  if (status != 0) return status;
  if (unwritten || answer.has_failed_recordings) return support::exit_unusable;
  return has_passed ? support::exit_passed : support::exit_failed;
}

std::string run_for_fixture(const RemoteSession& session, const Launch& launch, const Variables& extra,
                            const std::function<void(pid_t)>& on_start) {
  support::Signals signals(supervised_signals());
  // The test that waits for this process must not leave its program behind.
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  const auto end_unstarted = [&](const support::Error& error) {
    static_cast<void>(support::failure_of(
        [&] { return session.end_program({.name = launch.program_name(), .failure = error.what()}); }));
  };
  try {
    const RemoteOutcome outcome = run_in_session(session, launch, signals, {.extra = extra, .on_start = on_start});
    const Outcome& program = outcome.program;
    return support::json_object([&](support::JsonWriter& json) {
      json.field("returncode", program.fatal_signal != 0 ? -program.fatal_signal : program.status);
      json.field("timed_out", program.timed_out);
      json.field("has_failed", program.failure.has_value());
      json.field("lost_data", outcome.result.lost_data);
      json.field("agents", outcome.result.agents);
    });
  } catch (const CannotStart& error) {
    end_unstarted(error);
    return support::json_object([&](support::JsonWriter& json) { json.field("errno", error.cause.value()); });
  } catch (const support::Error& error) {
    end_unstarted(error);
    return support::json_object([&](support::JsonWriter& json) { json.field("error", error.what()); });
  }
}

}  // namespace gatord::supervisor
