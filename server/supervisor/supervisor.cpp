#include "server/supervisor/supervisor.hpp"

#include <csignal>
#include <cstring>

#include <fmt/format.h>

#include "support/options/command_line.hpp"

namespace gatord::supervisor {
namespace {

using namespace std::chrono_literals;
using support::Clock;

/// As timeout(1) has it.
constexpr int exit_timed_out = 124;
/// What a program gets before each harder way to end it.
constexpr support::Duration grace = 2s;

class Supervisor {
 public:
  Supervisor(const Launch& launch, const Variables& variables)
      : launch_(launch), processes_(launch.command, variables) {
    // Only now, so that the program has the limit that the user gave.
    support::raise_descriptor_limit();
  }

  void watch(support::Signals& signals, const Audience& server) {
    const auto deadline = support::deadline_after(launch_.timeout.value_or(support::Duration::max()));
    while (true) {
      processes_.reap(server.catch_up);
      processes_.sample_memory();
      const bool has_ended = processes_.status().has_value();
      // The program can have obeyed a Ctrl-C before this process has looked at it.
      if (has_ended && has_been_heard(server.awaits_agents())) return pass_on(signals.wait(0s));
      timed_out_ = Clock::now() >= deadline;
      cut_short_ = server.has_to_stop();
      if (timed_out_ || cut_short_ || (cancelled_by_ != 0 && (has_ended || Clock::now() >= end_by_)))
        return processes_.end_all(grace);
      pass_on(signals.wait(has_ended ? 5ms : 50ms));
    }
  }

  [[nodiscard]] Outcome outcome() const {
    const int own = processes_.status().value_or(support::exit_failed);
    return {.status = timed_out_                       ? exit_timed_out
                      : own == 0 && cancelled_by_ != 0 ? 128 + cancelled_by_
                                                       : own,
            .failure = failure(),
            .has_failed_by_itself = own != 0 && !timed_out_ && !cut_short_ && cancelled_by_ == 0,
            .timed_out = timed_out_,
            .fatal_signal = processes_.fatal_signal(),
            .program = processes_.program(),
            .peak_memory = processes_.peak_memory(),
            .has_unseen_ends = processes_.has_unseen_ends()};
  }

 private:
  /// A child can connect after the program has ended, but one that never will must not hold up the verdict.
  bool has_been_heard(bool awaits_agents) {
    if (processes_.empty() && !awaits_agents) return true;
    if (cancelled_by_ != 0) return false;
    if (!processes_.empty() && awaits_agents)
      quiet_since_.reset();
    else if (!quiet_since_)
      quiet_since_ = Clock::now();
    return quiet_since_ && Clock::now() >= *quiet_since_ + launch_.linger;
  }

  void pass_on(support::Signals::Signal signal) {
    if (signal.number == 0 || signal.number == SIGCHLD) return;
    if (signal.number != SIGUSR1 && signal.number != SIGUSR2) cancelled_by_ = signal.number;
    // A terminal that hangs up tells only the leader of its session. Nobody is left to send a second signal.
    const bool is_final = launch_.signals_are_final || (signal.from_terminal && signal.number == SIGHUP);
    if (is_final) {
      ProcessTree::signal_all(signal.number);
      end_by_ = std::min(end_by_, Clock::now() + grace);
    } else if (signal.from_terminal) {
      ProcessTree::signal_other_groups(signal.number);
    } else {
      processes_.signal_program(signal.number);
    }
  }

  [[nodiscard]] support::Failure failure() const {
    if (timed_out_) return "timed out after " + support::format_duration(launch_.timeout.value_or(0s)) + " (--timeout)";
    if (cancelled_by_ != 0)
      return fmt::format("cancelled by signal {} ({})", cancelled_by_, ::strsignal(cancelled_by_));
    if (processes_.failure()) return processes_.failure();
    if (cut_short_) return stopped_from_outside;
    return std::nullopt;
  }

  const Launch& launch_;
  ProcessTree processes_;
  std::optional<Clock::time_point> quiet_since_;
  Clock::time_point end_by_ = Clock::time_point::max();
  bool timed_out_ = false;
  bool cut_short_ = false;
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

Outcome supervise(const Launch& launch, const Variables& variables, support::Signals& signals, const Audience& server) {
  Supervisor supervisor(launch, variables);
  supervisor.watch(signals, server);
  return supervisor.outcome();
}

}  // namespace gatord::supervisor
