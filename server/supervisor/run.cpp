#include "server/supervisor/run.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>

#include <fmt/format.h>

#include "server/daemon/service.hpp"
#include "server/script/plan.hpp"
#include "server/supervisor/advice.hpp"
#include "server/supervisor/isolation.hpp"
#include "server/supervisor/preload.hpp"
#include "server/supervisor/process_tree.hpp"
#include "support/error.hpp"
#include "support/options/command_line.hpp"
#include "support/sockets/address.hpp"

namespace gatord::supervisor {
namespace {

using namespace std::chrono_literals;
using daemon::Service;
using daemon::Settings;
using support::Clock;
using support::Duration;

/// As timeout(1) has it.
constexpr int exit_timed_out = 124;
constexpr Duration between_term_and_kill = 2s;

std::string address_for_agents(const net::Server& server) {
  for (const std::string& address : server.addresses()) {
    if (sockets::Address(address).kind() == sockets::Address::Kind::tcp) return address;
  }
  return server.addresses().front();
}

/// Watches the program until it has ended and all that it started has been heard.
class Supervisor {
 public:
  Supervisor(const RunOptions& options, const Settings& settings, Service& service, support::Signals& signals,
             const Variables& variables)
      : options_(options),
        settings_(settings),
        service_(service),
        signals_(signals),
        processes_(options.command, variables) {
    support::raise_descriptor_limit();
  }

  void supervise() {
    const auto deadline = options_.timeout ? Clock::now() + *options_.timeout : Clock::time_point::max();
    for (processes_.reap(); !is_over(); processes_.reap()) {
      timed_out_ = Clock::now() >= deadline;
      cut_short_ = service_.stop_requested();
      if (timed_out_ || cut_short_ || (cancelled_by_ != 0 && processes_.status()))
        return processes_.end_all(between_term_and_kill);
      const support::Signals::Signal signal = signals_.wait(processes_.status() ? 5ms : 50ms);
      if (signal.number == 0 || signal.number == SIGCHLD) continue;
      if (!signal.from_terminal) processes_.signal_program(signal.number);
      if (signal.number != SIGUSR1 && signal.number != SIGUSR2) cancelled_by_ = signal.number;
    }
  }

  [[nodiscard]] int status() const {
    const int own = processes_.status().value_or(support::exit_failed);
    return timed_out_ ? exit_timed_out : own == 0 && cancelled_by_ != 0 ? 128 + cancelled_by_ : own;
  }

  [[nodiscard]] support::Failure failure() const {
    if (timed_out_)
      return "timed out after " + support::format_duration(options_.timeout.value_or(0s)) + " (--timeout)";
    if (cancelled_by_ != 0)
      return fmt::format("cancelled by signal {} ({})", cancelled_by_, ::strsignal(cancelled_by_));
    if (processes_.failure()) return processes_.failure();
    if (cut_short_) return "stopped through its control socket";
    return std::nullopt;
  }

 private:
  /// A child can connect after the program has ended, but one that never will must not hold up the verdict.
  bool is_over() {
    if (!processes_.status()) return false;
    service_.server().catch_up();
    const bool connected = service_.server().ledger().count({}).connected > 0;
    const bool expected = service_.agents_left() < settings_.agents;
    if (processes_.empty() && !connected && !expected) return true;
    if (!processes_.empty() && (connected || expected))
      quiet_since_.reset();
    else if (!quiet_since_)
      quiet_since_ = Clock::now();
    return quiet_since_ && Clock::now() >= *quiet_since_ + options_.linger;
  }

  const RunOptions& options_;
  const Settings& settings_;
  Service& service_;
  support::Signals& signals_;
  ProcessTree processes_;
  std::optional<Clock::time_point> quiet_since_;
  bool timed_out_ = false;
  bool cut_short_ = false;
  int cancelled_by_ = 0;
};

void warn_of_idle_file(const script::Script& script, const std::string& path) {
  const script::Section& top = script.sections.front();
  if (script.lines.empty() && script.sections.size() == 1 && !top.acknowledgement && top.allowed.empty())
    support::complain(path + " has no commands, so only findings are judged");
}

void print_result(const mock::Snapshot& snapshot, const report::Remarks& remarks, const Settings& settings,
                  Service& service) {
  const int stream = settings.quiet ? STDERR_FILENO : STDOUT_FILENO;
  const auto terminal = support::Terminal::of(stream);
  bool is_seen = service.console().finish() || settings.quiet;
  if (is_seen && !(settings.quiet && snapshot.passed())) {
    for (const auto& agent : snapshot.agents) {
      if (!settings.quiet)
        support::write_all(stream, '\n' + report::heading_text(*agent, terminal) +
                                       report::summary_text(*agent, terminal, settings.layers));
    }
    const auto lines = settings.quiet ? report::FailedLines::listed : report::FailedLines::shown_before;
    is_seen = !support::write_all(stream, report::verdict_text(snapshot, terminal, lines, remarks));
  }
  // Standard output is stuck or broken, and the verdict must be seen.
  if (!is_seen)
    support::write_all(STDERR_FILENO, report::verdict_text(snapshot, support::Terminal::of(STDERR_FILENO),
                                                           report::FailedLines::listed, remarks));
}

}  // namespace

int run(const RunOptions& options, Settings settings) {
  std::optional<Preload> preload;
  if (options.preload || !options.preload_library.empty()) preload.emplace(options.preload_library);
  if (settings.listen.empty()) {
    settings.listen = {"127.0.0.1:0"};
    // The preload library leads Arm NN to the free port, so runs do not compete for its fixed name.
    if (!preload) settings.listen.emplace_back(mock::armnn_address);
  }
  if (options.isolate) isolate_network();
  support::Signals signals({SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2});
  Service service(settings, Service::Mode::run, signals);
  service.announce();
  net::Server& server = service.server();
  const verdict::ScriptPointer script = server.script();
  const bool selects = script::selects_at_start(*script, std::filesystem::path(options.command.front()).filename());
  if (!settings.commands.empty()) warn_of_idle_file(*script, settings.commands);
  Variables variables{{"GATORD_ADDRESS", address_for_agents(server)}};
  // gatord's first selection is an empty one.
  if (preload) preload->add_variables(variables, (selects ? 1 : 0) + (settings.like_gatord ? 1 : 0));
  Supervisor supervisor(options, settings, service, signals, variables);
  supervisor.supervise();

  server.stop();
  report::Remarks remarks;
  support::Failure failure = supervisor.failure();
  if (preload) preload->add_results(server.snapshot(), failure, remarks);
  server.conclude(std::move(failure));
  const mock::Snapshot last = server.snapshot();
  if ((settings.annotations || settings.annotations_tcp) &&
      std::ranges::count(last.agents, mock::Protocol::annotate, &mock::Agent::speaks) == 0)
    remarks.advice.emplace_back(
        "No annotations came. Arm's client connects only after ANNOTATE_SETUP, from the same network namespace, and "
        "one that was built with TCP_ANNOTATIONS needs --annotations-tcp.");
  if (!last.passed()) {
    std::ranges::move(advise({last, server.addresses(), supervisor.status(), preload.has_value(), selects}),
                      std::back_inserter(remarks.advice));
  }
  const Service::Result result = service.finish(remarks);
  print_result(result.snapshot, remarks, settings, service);
  return supervisor.status() != 0 ? supervisor.status() : result.exit_status();
}

}  // namespace gatord::supervisor
