#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/error.hpp"
#include "support/text/units.hpp"

namespace gatord::supervisor {

using Variables = std::map<std::string, std::string>;

/// A program and all its descendants.
///
/// The program stays in our process group, so that it can use the terminal. Its orphans are adopted by this process,
/// so none can slip away, even into a session of its own.
class ProcessTree {
 public:
  /// Starts the program with these variables added to its environment. Throws if it cannot be started.
  ProcessTree(std::vector<std::string> command, const Variables& variables);

  /// Collects the processes that have ended.
  void reap();

  /// The program's exit status, or 128 plus its signal, once it has ended.
  [[nodiscard]] std::optional<int> status() const { return status_; }
  /// Why that is a failure.
  [[nodiscard]] const support::Failure& failure() const { return failure_; }
  /// Whether every descendant has ended too.
  [[nodiscard]] bool empty() const { return empty_; }

  void signal_program(int number) const;
  /// Sends SIGTERM to every descendant, and SIGKILL to those that are left after `grace`.
  void end_all(support::Duration grace);

  /// Whether that process descends from this one.
  static bool contains(pid_t process);

 private:
  pid_t program_ = 0;
  std::optional<int> status_;
  support::Failure failure_;
  bool empty_ = false;
};

}  // namespace gatord::supervisor
