// Arm NN asks the kernel for the thread's id at the start and the end of every layer. That system call costs more than
// all the rest of an event. A build that binds its own functions does not come here, and is only slower.

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client-sim/preload/original.hpp"

namespace gatord::preload {
namespace {

thread_local int known_thread_id = 0;

int thread_id() {
  if (known_thread_id != 0) return known_thread_id;
  // The thread in a child of fork has another id.
  [[maybe_unused]] static const int error = ::pthread_atfork(nullptr, nullptr, [] { known_thread_id = 0; });
  known_thread_id = static_cast<int>(::syscall(SYS_gettid));
  return known_thread_id;
}

}  // namespace

GATORD_EXPORT("_ZN10armnnUtils7Threads18GetCurrentThreadIdEv", int, thread_id_of_20_08) { return thread_id(); }
GATORD_EXPORT("_ZN3arm4pipe18GetCurrentThreadIdEv", int, thread_id_since_23_08) { return thread_id(); }

}  // namespace gatord::preload
