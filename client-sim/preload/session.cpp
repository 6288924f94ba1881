#include "client-sim/preload/session.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <utility>

#include "protocol/preload/contract.hpp"

namespace gatord::preload {
namespace {

using namespace std::chrono_literals;

struct Registry {
  support::Mutex mutex;
  std::vector<SessionPointer> sessions GATORD_GUARDED_BY(mutex);
  SessionPointer being_created GATORD_GUARDED_BY(mutex);
  std::mutex* turn = new std::mutex;
};

/// Counts the sessions that were removed. Only that can make an earlier answer of `session_with` wrong.
std::atomic<std::uint64_t> removals = 0;

Registry& registry();

// The parent took the lock before the fork.
void inherit_sessions() GATORD_UNCHECKED_LOCKS {
  Registry& all = registry();
  for (const SessionPointer& session : all.sessions) {
    session->inherited = true;
    // Or the server would see the parent's stream go on for as long as the child lives.
    session->link.close();
  }
  all.being_created = nullptr;
  all.turn = new std::mutex;
  all.mutex.unlock();
}

Registry& registry() {
  // Never destroyed, since Arm NN's threads can outlive the static objects.
  static Registry* const instance = [] {
    ::pthread_atfork([] { registry().mutex.lock(); }, [] { registry().mutex.unlock(); }, inherit_sessions);
    return new Registry;
  }();
  return *instance;
}

Session* look_up_or_claim(std::atomic<void*> Session::*member, void* object) {
  Registry& all = registry();
  const support::Lock lock(all.mutex);
  for (const SessionPointer& session : all.sessions) {
    if ((*session).*member == object) return session.get();
  }
  if (!all.being_created || (*all.being_created).*member != nullptr) return nullptr;
  (*all.being_created).*member = object;
  return all.being_created.get();
}

Clock::duration read_timeout() {
  constexpr Clock::duration usual = 10s;
  constexpr double longest_seconds = 3600;
  const char* text = std::getenv(timeout_variable);
  if (text == nullptr || *text == '\0') return usual;
  double seconds = 0;
  const std::string_view whole = text;
  const char* end = std::from_chars(text, text + whole.size(), seconds).ptr;
  if ((*end == '\0' || std::string_view(end) == "s") && seconds >= 0.001 && seconds <= longest_seconds)
    return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
  log_note(std::string(timeout_variable) + " is not a number of seconds from 0.001 to 3600, so it is 10");
  return usual;
}

}  // namespace

thread_local Session* connecting_session = nullptr;

Clock::duration timeout() {
  static const Clock::duration value = read_timeout();
  return value;
}

Session::~Session() { commands.close(); }

bool Session::wait_until(const std::function<bool()>& condition, Clock::duration limit) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, limit, condition);
}

void Session::notify() {
  // Taking the lock keeps the signal from falling between a waiter's look and its sleep.
  const std::lock_guard lock(mutex_);
  changed_.notify_all();
}

bool Session::put_mark(protocol::Bytes mark) {
  if (!role.has_connection) return link.offer(mark);
  // By way of the send thread, so that Arm NN's capture file has it too.
  std::unique_ptr<PacketBuffer> packet = queue.take_buffer();
  std::ranges::copy(mark, packet->writable_data());
  packet->commit(static_cast<unsigned>(mark.size()));
  queue.push_at_once(std::move(packet));
  wake_send_thread(*this);
  return true;
}

void Session::mark_end() {
  // The marks that wait all fit in that.
  if (!role.has_connection) link.make_room();
  marker.end();
}

void Session::finish() {
  if (!introduced) return;
  link.await_delivery();
  if (!finished.exchange(true)) log_finished(queue.waits());
}

std::mutex& turn_of_runtimes() { return *registry().turn; }

Creation::Creation(SessionPointer session) : session_(std::move(session)) {
  Registry& all = registry();
  const support::Lock lock(all.mutex);
  all.sessions.push_back(session_);
  all.being_created = session_;
  connecting_session = session_.get();
}

Creation::~Creation() {
  connecting_session = nullptr;
  if (session_->runtime == nullptr) remove_session(*session_);
  Registry& all = registry();
  const support::Lock lock(all.mutex);
  all.being_created = nullptr;
}

void remove_session(const Session& session) {
  const support::Lock lock(registry().mutex);
  ++removals;
  std::erase_if(registry().sessions, [&](const SessionPointer& one) { return one.get() == &session; });
}

std::vector<SessionPointer> all_sessions() {
  const support::Lock lock(registry().mutex);
  return registry().sessions;
}

SessionPointer find_session(const std::function<bool(const Session&)>& matches) {
  const support::Lock lock(registry().mutex);
  const auto found =
      std::ranges::find_if(registry().sessions, [&](const SessionPointer& one) { return matches(*one); });
  return found == registry().sessions.end() ? nullptr : *found;
}

Session* session_with(std::atomic<void*> Session::*member, void* object) {
  // The hooks ask several times for each packet, on two threads, which would pass the registry's lock back and forth.
  struct Answer {
    void* object = nullptr;
    Session* session = nullptr;
    std::uint64_t removals = 0;
  };
  thread_local std::array<Answer, 2> answers;
  Answer& last = answers[member == &Session::connection ? 1 : 0];
  const std::uint64_t removals_now = removals;
  if (last.session == nullptr || last.object != object || last.removals != removals_now)
    last = {object, look_up_or_claim(member, object), removals_now};
  return last.session;
}

}  // namespace gatord::preload
