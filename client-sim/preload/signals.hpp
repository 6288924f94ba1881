#pragma once

#include <pthread.h>

#include <algorithm>
#include <array>
#include <csignal>

namespace gatord::preload {

/// Threads that start meanwhile take none of the application's signals. It does not know of them, so it could not
/// block a signal in all its threads.
class SignalsHeld {
 public:
  SignalsHeld() {
    sigset_t held;
    ::sigfillset(&held);
    for (const int number : self_inflicted) ::sigdelset(&held, number);
    ::pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  static sigset_t of_this_thread() {
    sigset_t mask;
    ::pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    return mask;
  }

  /// Whether this thread has that mask. It tells the threads of profiling from those of the application.
  static bool marks_this_thread() {
    const sigset_t mask = of_this_thread();
    for (int number = 1; number <= SIGSYS; ++number) {
      const bool is_free = number == SIGKILL || number == SIGSTOP || std::ranges::count(self_inflicted, number) > 0;
      if ((::sigismember(&mask, number) == 1) == is_free) return false;
    }
    return true;
  }

 private:
  static constexpr std::array self_inflicted{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPIPE, SIGSEGV, SIGSYS, SIGTRAP};

  sigset_t before_{};
};

/// Marks a hook that takes locks on a thread of the application. A signal's handler can call exit in the middle of it,
/// and what then waited for those locks would wait for ever.
class InsideHook {
 public:
  InsideHook() { is_inside = 1; }
  InsideHook(const InsideHook&) = delete;
  InsideHook& operator=(const InsideHook&) = delete;
  ~InsideHook() { is_inside = was_inside_; }

  /// For code that no hook calls.
  static bool was_interrupted() { return is_inside != 0; }

 private:
  static inline thread_local volatile std::sig_atomic_t is_inside = 0;
  std::sig_atomic_t was_inside_ = is_inside;
};

}  // namespace gatord::preload
