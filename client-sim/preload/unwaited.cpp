// If a process ignores SIGCHLD, the system throws away the figures of its children, their peak of memory too.
//
// Each process looks at its start, which shows what its parent had, and at its end. Replacing sigaction would put this
// library between every program and its signals.

#include <pthread.h>

#include <csignal>

#include "client-sim/preload/log.hpp"

namespace gatord::preload {
namespace {

bool ignores_children() {
  struct sigaction action {};
  ::sigaction(SIGCHLD, nullptr, &action);
  return action.sa_handler == SIG_IGN || (action.sa_flags & SA_NOCLDWAIT) != 0;
}

[[gnu::destructor]] void report_if_unwaited() {
  static bool has_ignored = false;
  has_ignored = has_ignored || ignores_children();
  if (has_ignored) log_unwaited();
}

[[gnu::constructor]] void watch_for_unwaited() {
  report_if_unwaited();
  ::pthread_atfork(nullptr, nullptr, report_if_unwaited);
}

}  // namespace
}  // namespace gatord::preload
