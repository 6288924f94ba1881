#pragma once

#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "client-sim/preload/marker.hpp"
#include "client-sim/preload/send_queue.hpp"
#include "client-sim/preload/server_link.hpp"
#include "client-sim/preload/signals.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::preload {

/// The bound of each wait.
Clock::duration timeout();

/// What the hooks know of one Arm NN runtime.
struct Session {
  /// How much the library takes over.
  struct Role {
    bool has_buffers = false;     ///< Of the send buffers, and of the faults in writing a timeline.
    bool has_connection = false;  ///< Otherwise Arm NN reads and writes the socket itself.
  };

  explicit Session(Role role) : role(role) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const Role role;
  const std::thread::id creator = std::this_thread::get_id();
  sigset_t signal_mask = SignalsHeld::of_this_thread();  ///< The creator's.
  const Clock::time_point created = Clock::now();
  std::string changed_options;
  bool has_timeline = true;

  ServerLink link{timeout()};
  Marker marker{[this](protocol::Bytes mark) { return put_mark(mark); }};
  /// Its timeout is longer than the link's, after which the send thread takes packets at once.
  SendQueue queue{2 * timeout()};
  GuardedSocket armnn_socket;
  GuardedSocket commands;  ///< With `has_connection`, the other end of Arm NN's socket.

  // Arm NN's objects.
  std::atomic<void*> runtime = nullptr;
  std::atomic<const void*> device_spec = nullptr;
  std::atomic<void*> buffer_manager = nullptr;
  std::atomic<void*> connection = nullptr;

  std::atomic<bool> introduced = false;  ///< The metadata came through the hooks, so they are in effect.
  std::atomic<bool> described = false;   ///< The handshake has ended.
  std::atomic<bool> echoed = false;
  std::atomic<long> selections = 0;  ///< Those that Arm NN has put in force.
  std::atomic<bool> awaits_first_load = true;
  std::atomic<bool> destroying = false;
  std::atomic<bool> reads_briefly = false;  ///< The command thread has seen that, and will end without delay.
  std::atomic<bool> takes_final_capture = false;
  std::atomic<std::chrono::microseconds> capture_period{};
  std::atomic<bool> exiting = false;  ///< An exit handler has begun to end the stream.
  std::atomic<bool> finished = false;
  /// This is a copy in a child of `fork`. It has none of Arm NN's threads, and its locks may be held for ever.
  std::atomic<bool> inherited = false;

  std::atomic<std::uint64_t> asks = 0;              ///< How often the send thread has asked for a packet.
  std::atomic<std::uint64_t> last_sending_ask = 0;  ///< At which all earlier packets went to the socket.
  std::atomic<std::uint64_t> last_empty_ask = 0;    ///< The same, and it found no further one.

  /// Also held for the start and stop of the capture thread, which Arm NN does not guard.
  support::Mutex threads_mutex;
  void* running_capture GATORD_GUARDED_BY(threads_mutex) = nullptr;
  bool has_command_thread GATORD_GUARDED_BY(threads_mutex) = false;
  /// How many of profiling's threads are known to run. The send thread lasts from the metadata to the runtime's end.
  [[nodiscard]] unsigned threads() const GATORD_REQUIRES(threads_mutex) {
    return (introduced ? 1U : 0U) + (has_command_thread ? 1U : 0U) + (running_capture != nullptr ? 1U : 0U);
  }

  /// Gives the condition's last value. It is tried again after each `notify`.
  bool wait_until(const std::function<bool()>& condition, Clock::duration limit);
  void notify();

  /// For when Arm NN has handed in its last packet; or has written it, if the connection is its own.
  void mark_end();
  /// Lets out what was written, and logs the end.
  void finish();

 private:
  bool put_mark(protocol::Bytes mark);

  std::mutex mutex_;
  std::condition_variable changed_;
};

using SessionPointer = std::shared_ptr<Session>;

/// Runtimes take turns at being created and destroyed. So an object that the hooks do not know belongs to the one that
/// is being created, and never has the address of one that they still know.
std::mutex& turn_of_runtimes();

/// Enters a session for a runtime that is about to be created. It needs the turn.
class Creation {
 public:
  explicit Creation(SessionPointer session);
  Creation(const Creation&) = delete;
  Creation& operator=(const Creation&) = delete;
  /// Removes the session again unless it has a runtime.
  ~Creation();

 private:
  SessionPointer session_;
};

/// That of this thread's Creation, until Arm NN has connected.
extern thread_local Session* connecting_session;

void remove_session(const Session& session);
std::vector<SessionPointer> all_sessions();

/// These give null if there is none: Arm NN then works as it would without this library.
SessionPointer find_session(const std::function<bool(const Session&)>& matches);
/// For a hook in a method of that object. The session outlasts the object, and so the call.
Session* session_with(std::atomic<void*> Session::*member, void* object);

// What the hooks do for each other.

void wake_send_thread(Session& session);
/// Waits until the send thread has written every packet that was handed in so far. False if the wait ran out.
bool drain_buffers(Session& session);
/// For Arm NN's command thread.
void note_command_thread(Session& session);
/// For before a runtime is destroyed. Returns when the next capture would be due.
void pause_captures(Session& session);
/// For a thread that writes a packet of counters.
void note_capture(const Session& session);
/// The clock library has to see a thread of profiling, or takes its work for that of a layer's helper.
void show_thread_to_clock(const Session& session);
/// Prepares the end: captures what was counted since the last capture. With `goes_on`, periodic captures follow as
/// before.
void capture_once_more(Session& session, bool goes_on);
/// An application that was not held can end before its selection. Arm NN alone mostly waits a second for it then.
void await_late_selection(Session& session);
/// Has the streams ended at exit, before the static objects that exist now are destroyed.
void finish_when_process_exits();
/// For after each thing that the application adds to the stream. An end that came before it does not hold.
void note_work(Session& session);
/// For the command thread. A process exits with its last thread, and those of profiling must not keep it alive.
void exit_if_application_has_ended(Session& own);
/// Arm NN's socket becomes that of the session. Gives what `connect` gives.
int connect_to_server(Session& session, int socket);
/// The runtime's own, as the application passes it to Optimize.
const void* device_spec_of(void* runtime);

}  // namespace gatord::preload
