// A process can end while it still has a runtime.

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "client-sim/preload/session.hpp"
#include "client-sim/preload/signals.hpp"

namespace gatord::preload {
namespace {

thread_local bool runs_exit_handlers = false;

/// The runtimes go on working, since later handlers can use them.
void finish_at_exit() {
  if (InsideHook::was_interrupted()) return;
  const InsideHook inside;
  runs_exit_handlers = true;
  for (const SessionPointer& session : all_sessions()) {
    if (session->inherited || !session->introduced || session->destroying || session->exiting.exchange(true)) continue;
    await_late_selection(*session);
    capture_once_more(*session, true);
    if (!drain_buffers(*session)) continue;
    session->mark_end();
    if (drain_buffers(*session)) session->finish();
  }
}

/// The link goes with that thread, as proc(5) says. Neither of these two takes one of the application's descriptors.
bool has_main_thread_ended() {
  char ignored = 0;
  return ::readlink("/proc/self/exe", &ignored, 1) < 0 && errno == ENOENT;
}

/// The main thread counts even after its end. 0 if the system does not say.
nlink_t threads_of_process() {
  constexpr nlink_t of_every_folder = 2;
  struct stat status {};
  return ::stat("/proc/self/task", &status) == 0 ? status.st_nlink - of_every_folder : 0;
}

void* exit_process(void* /*unused*/) { std::exit(0); }

}  // namespace

void finish_when_process_exits() { std::atexit(finish_at_exit); }

void note_work(Session& session) {
  if (!session.exiting || session.inherited) return;
  if (!runs_exit_handlers && SignalsHeld::marks_this_thread()) return;
  // The process can be gone at any moment, so the server has to hear of this before the work goes on.
  if (session.marker.resume()) drain_buffers(session);
  // This one runs as soon as the present handler returns. Nothing tells when another thread has done.
  if (runs_exit_handlers && session.exiting.exchange(false)) finish_when_process_exits();
}

// No thread of profiling can end while these locks are held. So each one that is counted is among those of the process,
// and a thread of the application is never taken for one.
void exit_if_application_has_ended() {
  if (!has_main_thread_ended()) return;
  const std::unique_lock turn(turn_of_runtimes(), std::try_to_lock);
  if (!turn) return;
  const std::vector<SessionPointer> sessions = all_sessions();
  std::vector<std::unique_lock<std::mutex>> locks;
  nlink_t known = 1;
  for (const SessionPointer& session : sessions) {
    if (session->inherited) continue;
    locks.emplace_back(session->threads_mutex);
    known += session->threads();
  }
  if (threads_of_process() != known) return;
  // On a thread of its own, since an exit handler may destroy the runtime, and so wait for this one.
  pthread_t exiting{};
  ::pthread_create(&exiting, nullptr, exit_process, nullptr);
}

}  // namespace gatord::preload
