// A process can end while it still has a runtime.

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <tuple>

#include "client-sim/preload/session.hpp"
#include "client-sim/preload/signals.hpp"

namespace gatord::preload {
namespace {

/// False in a process without a runtime, whose exit then sets up no list of sessions.
bool has_begun_to_exit = false;

/// Counts the threads that have worked since the process began to exit, and have not ended.
class LateWorker {
 public:
  LateWorker() { ++count; }
  LateWorker(const LateWorker&) = delete;
  LateWorker& operator=(const LateWorker&) = delete;
  ~LateWorker() { --count; }

  static void include_this_thread() { thread_local const LateWorker worker; }
  static bool is_any_other() {
    include_this_thread();
    return count > 1;
  }

 private:
  static inline std::atomic<int> count = 0;
};

/// The runtime goes on working, since later handlers can use it.
void end_stream(Session& session) {
  const InsideHook inside;
  await_late_selection(session);
  capture_once_more(session, true);
  if (!drain_buffers(session)) return;
  session.mark_end();
  if (drain_buffers(session)) session.finish();
}

void end_streams_at_exit() {
  if (InsideHook::was_interrupted()) return;
  has_begun_to_exit = true;
  for (const SessionPointer& session : all_sessions()) {
    if (session->inherited || !session->introduced || session->destroying) continue;
    if (!session->exiting.exchange(true)) end_stream(*session);
  }
}

// All static objects have gone by now, so the process must not wait while a thread goes on working.
void end_resumed_streams(int /*status*/, void* /*unused*/) {
  if (!has_begun_to_exit || InsideHook::was_interrupted() || LateWorker::is_any_other()) return;
  for (const SessionPointer& session : all_sessions()) {
    if (!session->inherited && session->exiting && session->marker.was_resumed()) end_stream(*session);
  }
}

// Being the first that is registered, it runs last. With atexit, it would run when this library is finalized.
[[gnu::constructor]] void register_last_exit_handler() { ::on_exit(end_resumed_streams, nullptr); }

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

/// 0 after pthread_exit. The system call can give another, which would have become that of the process.
int status_of_main_thread() {
  constexpr int fields_before_status = 49;  // After the name, which can hold spaces.
  std::array<char, 2048> line{};
  const int file = ::open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
  std::ignore = ::read(file, line.data(), line.size() - 1);
  ::close(file);
  const char* field = std::strrchr(line.data(), ')');
  for (int i = 0; i <= fields_before_status && field != nullptr; ++i) field = std::strchr(field + 1, ' ');
  const auto status = field != nullptr ? static_cast<int>(std::strtol(field, nullptr, 10)) : 0;
  return WEXITSTATUS(status);
}

void* exit_process(void* signal_mask) {
  ::pthread_sigmask(SIG_SETMASK, static_cast<const sigset_t*>(signal_mask), nullptr);
  std::exit(status_of_main_thread());
}

}  // namespace

void finish_when_process_exits() { std::atexit(end_streams_at_exit); }

void note_work(Session& session) {
  if (!session.exiting || session.inherited || SignalsHeld::marks_this_thread()) return;
  LateWorker::include_this_thread();
  // The process can be gone at any moment, so the server has to hear of this before the work goes on.
  if (session.marker.resume()) drain_buffers(session);
}

// No thread of profiling can end while these locks are held. So each one that is counted is among those of the process,
// and a thread of the application is never taken for one.
void exit_if_application_has_ended(Session& own) GATORD_UNCHECKED_LOCKS {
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
  ::pthread_create(&exiting, nullptr, exit_process, &own.signal_mask);
}

}  // namespace gatord::preload
