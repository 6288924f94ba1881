#pragma once

#include <pthread.h>

#include <csignal>
#include <initializer_list>

namespace gatord::preload {

/// Threads that start meanwhile take none of the application's signals. It does not know of them, so it could not
/// block a signal in all its threads.
class SignalsHeld {
 public:
  SignalsHeld() {
    sigset_t held;
    ::sigfillset(&held);
    // Those that a thread brings on itself.
    for (const int number : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPIPE, SIGSEGV, SIGSYS, SIGTRAP})
      ::sigdelset(&held, number);
    ::pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace gatord::preload
