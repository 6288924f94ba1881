#include "client-sim/preload/session.hpp"

#include <pthread.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <utility>

#include "protocol/preload/contract.hpp"

namespace gatord::preload {
namespace {

using namespace std::chrono_literals;

struct Registry {
  std::mutex mutex;
  std::vector<SessionPointer> sessions;
};

Registry& registry() {
  // Never destroyed, since Arm NN's threads can outlive the static objects.
  static Registry* const instance = [] {
    ::pthread_atfork([] { registry().mutex.lock(); }, [] { registry().mutex.unlock(); },
                     [] {
                       registry().mutex.unlock();
                       is_child_of_fork = true;
                     });
    return new Registry;
  }();
  return *instance;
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

thread_local Session* creating_session = nullptr;
thread_local Session* commanded_session = nullptr;
std::atomic<bool> is_child_of_fork = false;
std::atomic<int> stopping_runtimes = 0;

Clock::duration timeout() {
  static const Clock::duration value = read_timeout();
  return value;
}

bool Session::wait_until(const std::function<bool()>& condition, Clock::duration limit) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, limit, condition);
}

void Session::notify() {
  // Taking the lock keeps the signal from falling between a waiter's look and its sleep.
  const std::lock_guard lock(mutex_);
  changed_.notify_all();
}

void Session::add_wait(Clock::duration duration) {
  const std::lock_guard lock(mutex_);
  ++waits_.count;
  waits_.total += duration;
  waits_.longest = std::max<std::chrono::nanoseconds>(waits_.longest, duration);
}

void Session::finish() {
  link.flush();
  const std::lock_guard lock(mutex_);
  if (introduced && !finished.exchange(true)) log_finished(waits_);
}

void add_session(SessionPointer session) {
  const std::lock_guard lock(registry().mutex);
  registry().sessions.push_back(std::move(session));
}

void remove_session(const Session& session) {
  const std::lock_guard lock(registry().mutex);
  std::erase_if(registry().sessions, [&](const SessionPointer& one) { return one.get() == &session; });
}

std::vector<SessionPointer> all_sessions() {
  const std::lock_guard lock(registry().mutex);
  return registry().sessions;
}

SessionPointer find_session(const std::function<bool(const Session&)>& matches) {
  const std::lock_guard lock(registry().mutex);
  const auto found =
      std::ranges::find_if(registry().sessions, [&](const SessionPointer& one) { return matches(*one); });
  return found == registry().sessions.end() ? nullptr : *found;
}

}  // namespace gatord::preload
