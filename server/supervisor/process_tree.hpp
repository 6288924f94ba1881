#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/preloading/environment.hpp"
#include "support/error.hpp"
#include "support/text/units.hpp"

namespace gatord::supervisor {

using preloading::Variables;

struct CannotStart : support::Error {
  CannotStart(const std::string& program, std::error_code cause)
      : Error("cannot run " + program + ": " + cause.message()), cause(cause) {}
  std::error_code cause;
};

/// A program and all its descendants.
///
/// The program stays in our process group, so that it can use the terminal. Its orphans are adopted by this process,
/// so none can slip away, even into a session of its own.
class ProcessTree {
 public:
  /// Starts the program with these changes to its environment. Throws CannotStart.
  ProcessTree(std::vector<std::string> command, const Variables& variables);

  /// Collects the processes that have ended. `before_each` runs while `contains` can still tell whose one was.
  void reap(const std::function<void()>& before_each = [] {});

  [[nodiscard]] pid_t program() const { return program_; }
  /// The program's exit status, or 128 plus its signal, once it has ended.
  [[nodiscard]] std::optional<int> status() const { return status_; }
  /// The signal that ended it, or 0.
  [[nodiscard]] int fatal_signal() const { return fatal_signal_; }
  /// Why its end is a failure.
  [[nodiscard]] support::Failure failure() const;
  /// Whether every descendant has ended too.
  [[nodiscard]] bool empty() const { return empty_; }
  /// Whether a descendant can have ended without passing through `reap`.
  [[nodiscard]] bool has_unseen_ends() const { return has_unseen_ends_ || !empty_; }
  /// Notes the memory of the processes that run, since the final figures of some will never reach `reap`.
  void sample_memory();
  [[nodiscard]] mock::ProgramMemory peak_memory() const;

  void signal_program(int number) const;
  /// Signals the descendants that a terminal does not reach, since they have left its process group, as timeout(1)
  /// does.
  static void signal_other_groups(int number);
  static void signal_all(int number);
  /// Sends SIGTERM to every descendant, and SIGKILL to those that are left after `grace`.
  void end_all(support::Duration grace);

  /// Whether that process descends from this one. Nothing if it has gone.
  static std::optional<bool> contains(pid_t process);

 private:
  void collect(pid_t process);
  /// Returns when one particular child has ended, or at the deadline.
  static void wait_for_a_child(support::Clock::time_point deadline);

  pid_t program_ = 0;
  std::optional<int> status_;
  int fatal_signal_ = 0;
  bool empty_ = false;
  bool has_unseen_ends_ = false;
  mock::ProgramMemory peak_of_ended_;
  mock::ProgramMemory sampled_peak_;
};

}  // namespace gatord::supervisor
