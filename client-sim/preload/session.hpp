#pragma once

#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "client-sim/preload/log.hpp"
#include "client-sim/preload/server_link.hpp"

namespace gatord::preload {

/// The bound of each wait.
Clock::duration timeout();

/// What the hooks know of one Arm NN runtime.
struct Session {
  const pid_t process = ::getpid();
  ServerLink link{timeout()};

  // Arm NN's objects.
  std::atomic<void*> runtime = nullptr;
  std::atomic<void*> buffer_manager = nullptr;
  std::atomic<void*> capture = nullptr;
  std::atomic<unsigned> buffer_size = 0;

  std::atomic<bool> introduced = false;  ///< The metadata came through the hooks, so they are in effect.
  std::atomic<bool> described = false;   ///< The labels were sent, which ends the handshake.
  std::atomic<long> echoes = 0;          ///< A selection that was echoed is in force.
  std::atomic<bool> starved = false;     ///< No buffer will be freed any more.
  std::atomic<bool> finished = false;

  /// How often the send thread has asked for a packet, and which of those asks last found none.
  std::atomic<std::uint64_t> asks = 0;
  std::atomic<std::uint64_t> last_empty_ask = 0;

  /// Arm NN does not guard the start and stop of its capture thread.
  std::mutex capture_mutex;
  bool capturing = false;

  /// Whether this is a copy in a child of `fork`, which has none of Arm NN's threads.
  [[nodiscard]] bool inherited() const { return process != ::getpid(); }

  /// Gives the condition's last value. It is tried again after each `notify`.
  bool wait_until(const std::function<bool()>& condition, Clock::duration limit);
  void notify();

  void add_wait(Clock::duration duration);
  /// Lets out what was sent, and logs the end, once.
  void finish();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  Waits waits_;
};

using SessionPointer = std::shared_ptr<Session>;

/// Set while this thread is inside IRuntime::CreateRaw, and on Arm NN's command thread.
extern thread_local Session* creating_session;
extern thread_local Session* commanded_session;

/// Whether any session can be inherited.
extern std::atomic<bool> is_child_of_fork;

/// How many runtimes are stopping their threads.
extern std::atomic<int> stopping_runtimes;

void add_session(SessionPointer session);
void remove_session(const Session& session);
std::vector<SessionPointer> all_sessions();

/// Null if there is none: Arm NN then works as it would without this library.
SessionPointer find_session(const std::function<bool(const Session&)>& matches);

}  // namespace gatord::preload
