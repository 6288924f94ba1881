// A clock that stands still while its thread waits for a core. It goes on while the thread sleeps, as for an NPU.
//
// It replaces CLOCK_MONOTONIC_RAW, from which Arm NN 20.08 and Arm's annotation client take their timestamps. No timer
// or timeout can use that clock, so the program's own timing stays as it is. Later releases need `restamp`.

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <utility>

#include "client-sim/clock/habits.hpp"
#include "protocol/preload/clock_contract.hpp"

namespace gatord::clock {
namespace {

constexpr std::int64_t ns_per_second = 1'000'000'000;

/// Other libraries can ask for the time before this one has started.
int ask_kernel(clockid_t clock, timespec* time) { return static_cast<int>(::syscall(SYS_clock_gettime, clock, time)); }

int (*next_clock)(clockid_t, timespec*) = ask_kernel;
bool is_set = false;
long core = -1;
std::int64_t monotonic_lead_ns = 0;
thread_local std::int64_t last_monotonic_ns = -1;
const char* habits_path = nullptr;

std::int64_t read_ns(clockid_t clock) {
  timespec time{};
  next_clock(clock, &time);
  return time.tv_sec * ns_per_second + time.tv_nsec;
}

/// How long this thread has waited for a core so far, or -1. The file is not kept open, since the program may close it.
std::int64_t read_delay_ns() {
  const int file = static_cast<int>(::syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_CLOEXEC));
  if (file < 0) return -1;
  std::array<char, 80> text{};
  // The library's own calls are points at which a thread can be cancelled, and clock_gettime is none.
  ::syscall(SYS_read, file, text.data(), text.size() - 1);
  ::syscall(SYS_close, file);
  const char* second = std::strchr(text.data(), ' ');
  const bool is_kept = second != nullptr && std::strcmp(text.data(), "0 0 0\n") != 0;
  return is_kept ? std::strtoll(second, nullptr, 10) : -1;
}

class ThreadClock {
 public:
  std::int64_t read() {
    constexpr int most_tries = 4;
    constexpr std::int64_t longest_reading_ns = 5'000;
    std::int64_t entered = read_ns(CLOCK_MONOTONIC_RAW);
    for (int tries = 0; tries < most_tries && takes_up_delay(); ++tries) entered = read_ns(CLOCK_MONOTONIC_RAW);
    last_ns_ = std::max(last_ns_, entered - left_out_ns_);
    // The reading's own cost would water down the change of a short layer. If it took long, it was interrupted.
    const std::int64_t cost = read_ns(CLOCK_MONOTONIC_RAW) - entered;
    if (cost < longest_reading_ns) left_out_ns_ += cost;
    return last_ns_;
  }

  [[nodiscard]] bool knows_delay() const { return delay_ns_ >= 0; }
  [[nodiscard]] long sleeps() const { return sleeps_; }

 private:
  /// Gives whether the thread has been off its core since the last call. Only then can its delay have grown.
  bool takes_up_delay() {
    rusage usage{};
    ::getrusage(RUSAGE_THREAD, &usage);
    if (usage.ru_nvcsw == sleeps_ && usage.ru_nivcsw == preemptions_) return false;
    sleeps_ = usage.ru_nvcsw;
    preemptions_ = usage.ru_nivcsw;
    const std::int64_t delay = read_delay_ns();
    if (knows_delay() && delay > delay_ns_) left_out_ns_ += delay - delay_ns_;
    delay_ns_ = delay;
    return true;
  }

  long sleeps_ = -1;
  long preemptions_ = -1;
  std::int64_t delay_ns_ = -1;
  std::int64_t left_out_ns_ = 0;
  std::int64_t last_ns_ = 0;
};

thread_local ThreadClock thread_clock;

/// Other processes of the command keep their cores, or a wait for them would count as preemption.
void keep_to_core() {
  thread_local bool is_kept = false;
  if (core < 0 || std::exchange(is_kept, true)) return;
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(static_cast<std::size_t>(core), &cores);
  ::sched_setaffinity(0, sizeof cores, &cores);
}

std::int64_t take_reading() {
  const int earlier_error = errno;
  keep_to_core();
  const std::int64_t now = thread_clock.read();
  if (habits_path != nullptr && thread_clock.knows_delay())
    note_reading({now, read_ns(CLOCK_THREAD_CPUTIME_ID), read_ns(CLOCK_PROCESS_CPUTIME_ID), thread_clock.sleeps()});
  errno = earlier_error;
  return now;
}

[[gnu::constructor]] void start() {
  next_clock = reinterpret_cast<decltype(next_clock)>(::dlsym(RTLD_NEXT, "clock_gettime"));
  monotonic_lead_ns = read_ns(CLOCK_MONOTONIC) - read_ns(CLOCK_MONOTONIC_RAW);
  is_set = std::getenv(preload::clock_variable) != nullptr;
  if (const char* path = std::getenv(preload::habits_variable)) habits_path = ::strdup(path);
  if (const char* number = std::getenv(preload::core_variable)) core = std::strtol(number, nullptr, 10);
  ::pthread_atfork(nullptr, nullptr, forget_habits);
}

[[gnu::destructor]] void finish() {
  if (habits_path != nullptr) report_habits(habits_path);
}

}  // namespace

[[gnu::visibility("default")]] int get_time(clockid_t clock, timespec* time) __asm__("clock_gettime");
int get_time(clockid_t clock, timespec* time) {
  const bool is_ours = clock == CLOCK_MONOTONIC_RAW && (is_set || habits_path != nullptr);
  const std::int64_t now = is_ours ? take_reading() : 0;
  if (is_ours && is_set) {
    *time = {static_cast<time_t>(now / ns_per_second), static_cast<long>(now % ns_per_second)};
    return 0;
  }
  const int status = next_clock(clock, time);
  if (status == 0 && clock == CLOCK_MONOTONIC) last_monotonic_ns = time->tv_sec * ns_per_second + time->tv_nsec;
  return status;
}

[[gnu::visibility("default")]] std::uint64_t restamp(std::uint64_t timestamp) __asm__("gatord_clock_restamp");
std::uint64_t restamp(std::uint64_t timestamp) {
  if (static_cast<std::int64_t>(timestamp) != last_monotonic_ns || (!is_set && habits_path == nullptr))
    return timestamp;
  const std::int64_t now = take_reading();
  return is_set ? static_cast<std::uint64_t>(now + monotonic_lead_ns) : timestamp;
}

[[gnu::visibility("default")]] void note_profiling() __asm__("gatord_clock_note_background");
void note_profiling() {
  if (habits_path != nullptr) note_background(read_ns(CLOCK_THREAD_CPUTIME_ID), true);
}

[[gnu::visibility("default")]] ssize_t send_bytes(int socket, const void* bytes, size_t size,
                                                  int flags) __asm__("send");
ssize_t send_bytes(int socket, const void* bytes, size_t size, int flags) {
  const ssize_t sent = ::sendto(socket, bytes, size, flags, nullptr, 0);
  // The annotation client has a thread that only sends.
  if (habits_path != nullptr && sent > 0 && !has_read_clock()) note_background(read_ns(CLOCK_THREAD_CPUTIME_ID), false);
  return sent;
}

[[gnu::visibility("default")]] int yield_core() __asm__("sched_yield");
int yield_core() {
  note_yielding();
  return static_cast<int>(::syscall(SYS_sched_yield));
}

}  // namespace gatord::clock
