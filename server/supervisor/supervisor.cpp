#include "server/supervisor/supervisor.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>

#include <fmt/format.h>

#include "support/options/command_line.hpp"

namespace gatord::supervisor {
namespace {

using namespace std::chrono_literals;
using support::Clock;

/// The status that timeout(1) gives.
constexpr int exit_timed_out = 124;
/// How long a program gets to obey a signal, before it gets a harder one.
constexpr support::Duration grace = 2s;
/// No event tells of a process's memory, so it has to be sampled.
constexpr support::Duration sample_period = 50ms;
constexpr Clock::time_point never = Clock::time_point::max();

class Supervisor {
 public:
  Supervisor(const Launch& launch, const Variables& variables)
      : launch_(launch), processes_(launch.command, variables) {
    // The limit is raised only now, so that the program has the one that the user gave.
    support::raise_descriptor_limit();
  }

  void watch(support::Signals& signals, const ServerLink& server) {
    const auto deadline = support::deadline_after(launch_.timeout.value_or(support::Duration::max()));
    server.on_start(processes_.program());
    while (true) {
      processes_.reap(server.catch_up);
      sample_memory_if_due();
      const bool has_ended = processes_.status().has_value();
      if (has_ended) {
        ended_ = std::min(ended_, Clock::now());
        const bool awaits_agents = server.awaits_agents();
        update_linger_deadline(awaits_agents);
        if (is_complete(awaits_agents)) break;
      }
      timed_out_ = Clock::now() >= deadline;
      was_stopped_ = server.has_to_stop();
      const bool is_cancelled = cancelled_by_ != 0 && (has_ended || Clock::now() >= cancel_deadline_);
      if (timed_out_ || was_stopped_ || is_cancelled) {
        processes_.end_all(grace);
        return;
      }
      const auto next_look =
          std::min({deadline, server.stop_deadline(), cancel_deadline_, linger_deadline_, next_sample_});
      pass_on(signals.wait_until(next_look));
    }
    // The program can have obeyed a Ctrl-C before this process has seen the signal.
    pass_on(signals.wait(0s));
  }

  [[nodiscard]] Outcome outcome() const {
    const session::ProgramEnd end{
        .name = launch_.program_name(),
        .status = exit_status(),
        .failure = failure(),
        .has_failed_by_itself = program_status() != 0 && !timed_out_ && !was_stopped_ && cancelled_by_ == 0,
        .has_unseen_ends = processes_.has_unseen_ends(),
        .leaves_processes = !processes_.empty(),
        .duration_ns = static_cast<std::uint64_t>((std::min(ended_, Clock::now()) - started_).count()),
        .peak_memory = processes_.peak_memory()};
    return {end, timed_out_, processes_.fatal_signal(), cancelled_by_ != 0};
  }

 private:
  void sample_memory_if_due() {
    if (processes_.empty()) next_sample_ = never;
    if (Clock::now() < next_sample_) return;
    processes_.sample_memory();
    next_sample_ = Clock::now() + sample_period;
  }

  /// A child can connect after the program has ended, but one that never will must not hold up the verdict.
  void update_linger_deadline(bool awaits_agents) {
    const bool child_may_be_sending = awaits_agents && !processes_.empty();
    if (child_may_be_sending)
      linger_deadline_ = never;
    else if (linger_deadline_ == never)
      linger_deadline_ = support::deadline_after(launch_.linger);
  }

  /// For a program that has ended: whether nothing is left to wait for.
  [[nodiscard]] bool is_complete(bool awaits_agents) const {
    if (processes_.empty() && !awaits_agents) return true;
    return cancelled_by_ == 0 && Clock::now() >= linger_deadline_;
  }

  void pass_on(support::Signals::Signal signal) {
    if (signal.number == 0 || signal.number == SIGCHLD) return;
    if (signal.number != SIGUSR1 && signal.number != SIGUSR2) cancelled_by_ = signal.number;
    // A terminal that hangs up tells only the leader of its session. Nobody is left to send a second signal.
    const bool is_final = launch_.is_of_fixture || (signal.from_terminal && signal.number == SIGHUP);
    if (is_final) {
      ProcessTree::signal_all(signal.number);
      if (cancelled_by_ != 0) cancel_deadline_ = std::min(cancel_deadline_, Clock::now() + grace);
    } else if (signal.from_terminal) {
      ProcessTree::signal_other_groups(signal.number);
    } else {
      processes_.signal_program(signal.number);
    }
  }

  [[nodiscard]] int program_status() const { return processes_.status().value_or(support::exit_failed); }

  [[nodiscard]] int exit_status() const {
    if (timed_out_) return exit_timed_out;
    if (program_status() == 0 && cancelled_by_ != 0 && !launch_.is_of_fixture) return 128 + cancelled_by_;
    return program_status();
  }

  [[nodiscard]] support::Failure failure() const {
    if (timed_out_) return "timed out after " + support::format_duration(launch_.timeout.value_or(0s)) + " (--timeout)";
    const bool has_obeyed = cancelled_by_ != 0 && (program_status() == 0 || program_status() == 128 + cancelled_by_);
    if (launch_.is_of_fixture && has_obeyed) return std::nullopt;
    if (cancelled_by_ != 0 && !launch_.is_of_fixture)
      return fmt::format("cancelled by signal {} ({})", cancelled_by_, ::strsignal(cancelled_by_));
    if (processes_.failure()) return processes_.failure();
    if (was_stopped_) return stopped_from_outside;
    return std::nullopt;
  }

  const Launch& launch_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point ended_ = never;
  ProcessTree processes_;
  Clock::time_point next_sample_{};
  Clock::time_point linger_deadline_ = never;
  Clock::time_point cancel_deadline_ = never;
  bool timed_out_ = false;
  bool was_stopped_ = false;
  int cancelled_by_ = 0;
};

}  // namespace

std::string Launch::program_name() const { return std::filesystem::path(command.front()).filename(); }

std::filesystem::path Launch::library() const {
  return preload_library.empty() ? own_library("preload") : std::filesystem::path(preload_library);
}

std::filesystem::path own_library(const std::string& name) {
  const std::filesystem::path prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  return prefix / ("lib/gatord-mock/libgatord-" + name + ".so");
}

std::vector<int> supervised_signals() { return {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}; }

Outcome supervise(const Launch& launch, const Variables& variables, support::Signals& signals,
                  const ServerLink& server) {
  Supervisor supervisor(launch, variables);
  supervisor.watch(signals, server);
  return supervisor.outcome();
}

}  // namespace gatord::supervisor
