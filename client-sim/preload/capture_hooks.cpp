// Arm NN loses what it counts after its last periodic capture. Here it takes one more.
//
// A capture thread sleeps for a period after each capture, and Arm NN waits for that. A runtime must not stay half
// destroyed for so long, since the application's other threads go on meanwhile. So the periodic captures stop before
// its destruction begins, and the thread of the last one ends in place of its sleep.

#include <dlfcn.h>
#include <pthread.h>

#include <ctime>

#include "client-sim/preload/armnn.hpp"
#include "client-sim/preload/original.hpp"
#include "client-sim/preload/session.hpp"
#include "client-sim/preload/signals.hpp"
#include "support/error.hpp"

namespace gatord::preload {
namespace {

struct {
  void (*start)(void*);
  void (*stop)(void*);
} periodic_capture;

/// Holds the session on Arm NN's command thread. A thread_local with a destructor would need the loader's lock, which
/// the thread that creates the runtime may hold.
pthread_key_t command_thread;

/// Set only on the thread of a runtime's last capture. A backend's sleep there has another length.
thread_local std::chrono::microseconds final_sleep{};

decltype(&::nanosleep) next_nanosleep() {
  static const auto next = reinterpret_cast<decltype(&::nanosleep)>(::dlsym(RTLD_NEXT, "nanosleep"));
  return next;
}

// Later, a thread that sleeps could need the loader's lock from one that waits for it.
[[gnu::constructor]] void find_next_nanosleep() { next_nanosleep(); }

// A runtime that is destroyed unloads its networks, waits for its command thread to end, and only then stops capturing
// and sending. So the end of that thread is the time for the last capture.
void end_command_thread(void* its_session) {
  Session& session = *static_cast<Session*>(its_session);
  {
    const support::Lock lock(session.threads_mutex);
    session.has_command_thread = false;
  }
  if (!session.destroying) return;
  capture_once_more(session, false);
  if (session.role.has_connection) session.mark_end();
}

// Each selection ends in a start or a stop.
void obey_selection(void* capture, bool starts) {
  const auto obey = starts ? periodic_capture.start : periodic_capture.stop;
  auto* session = static_cast<Session*>(::pthread_getspecific(command_thread));
  if (session == nullptr) return obey(capture);
  {
    const support::Lock lock(session->threads_mutex);
    obey(capture);
    session->running_capture = starts ? capture : nullptr;
  }
  ++session->selections;
  session->notify();
}

void start_captures(void* capture) { obey_selection(capture, true); }
void stop_captures(void* capture) { obey_selection(capture, false); }

}  // namespace

void replace_capture_methods(Armnn& armnn) {
  static const int error = ::pthread_key_create(&command_thread, end_command_thread);
  if (error != 0) throw support::Error("the process has no key left for a thread's data");
  const std::string type = armnn.profiling_type("PeriodicCounterCapture");
  armnn.replace({type, 2, "5StartEv"}, start_captures, periodic_capture.start);
  armnn.replace({type, 3, "4StopEv"}, stop_captures, periodic_capture.stop);
}

void note_command_thread(Session& session) {
  if (::pthread_getspecific(command_thread) != nullptr) return;
  const support::Lock lock(session.threads_mutex);
  session.has_command_thread = ::pthread_setspecific(command_thread, &session) == 0;
}

void pause_captures(Session& session) {
  const support::Lock lock(session.threads_mutex);
  if (session.running_capture != nullptr) periodic_capture.stop(session.running_capture);
}

void note_capture(const Session& session) {
  show_thread_to_clock(session);
  if (session.takes_final_capture && SignalsHeld::marks_this_thread()) final_sleep = session.capture_period;
}

GATORD_EXPORT("nanosleep", int, sleep_unless_final, const timespec* time, timespec* left) {
  if (final_sleep.count() != 0 &&
      std::chrono::seconds(time->tv_sec) + std::chrono::nanoseconds(time->tv_nsec) == final_sleep)
    ::pthread_exit(nullptr);
  return next_nanosleep()(time, left);
}

// A capture thread always takes one capture before it looks for a stop.
void capture_once_more(Session& session, bool goes_on) {
  session.marker.prepare_end();
  const support::Lock lock(session.threads_mutex);
  void* capture = session.running_capture;
  if (capture == nullptr) return;
  const SignalsHeld held;
  periodic_capture.stop(capture);
  session.takes_final_capture = !goes_on;
  periodic_capture.start(capture);
  periodic_capture.stop(capture);
  session.takes_final_capture = false;
  if (goes_on)
    periodic_capture.start(capture);
  else
    session.running_capture = nullptr;
}

}  // namespace gatord::preload
