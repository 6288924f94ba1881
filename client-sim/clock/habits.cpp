#include "client-sim/clock/habits.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cinttypes>
#include <cstdio>
#include <utility>

namespace gatord::clock {
namespace {

template <class Number>
struct Tally {
  Number work{};
  Number help{};
  Number sleep{};
};

thread_local Reading last_reading;
thread_local Tally<std::int64_t> own_tally;
/// Only threads that work side by side can mix their figures here, and each of those has had help.
Tally<std::atomic<std::int64_t>> busiest;
std::atomic<std::uint64_t> readings;
std::atomic<bool> has_device;
std::atomic<bool> relies_on_others;
thread_local bool is_background = false;
thread_local std::int64_t known_work = 0;
std::atomic<std::int64_t> background_work;  ///< That of profiling's own threads, which help no layer.

bool is_device(int descriptor) {
  struct stat status {};
  if (::fstat(descriptor, &status) != 0 || !S_ISCHR(status.st_mode)) return false;
  const unsigned driver = major(status.st_rdev);
  const bool is_memory = driver == 1;  // Such as /dev/null.
  const bool is_terminal = driver == 4 || driver == 5 || (driver >= 136 && driver <= 143);
  return !is_memory && !is_terminal;
}

/// Whether a child is there, or has come and gone since this thread last asked.
bool has_children() {
  thread_local long known_faults = -1;
  rusage ended{};
  ::getrusage(RUSAGE_CHILDREN, &ended);
  const long earlier_faults = std::exchange(known_faults, ended.ru_minflt);
  siginfo_t child{};
  const bool is_there = ::syscall(SYS_waitid, P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT, nullptr) == 0;
  return is_there || (earlier_faults >= 0 && earlier_faults != known_faults);
}

void look_for_devices() {
  constexpr int most_descriptors = 256;
  for (int descriptor = STDERR_FILENO + 1; descriptor < most_descriptors && !has_device; ++descriptor) {
    if (is_device(descriptor)) has_device = true;
  }
}

}  // namespace

void note_yielding() {
  if (has_read_clock()) relies_on_others = true;
}

void note_background(std::int64_t own_work, bool is_for_good) {
  is_background = is_background || is_for_good;
  background_work += own_work - std::exchange(known_work, own_work);
}

bool has_read_clock() { return last_reading.unpreempted != 0; }

void note_reading(Reading now) {
  if (is_background) return;
  if (std::has_single_bit(++readings)) look_for_devices();
  if (has_children()) relies_on_others = true;
  now.process_work -= background_work;
  const Reading before = std::exchange(last_reading, now);
  if (before.unpreempted == 0) return;
  const std::int64_t work = now.own_work - before.own_work;
  own_tally.work += work;
  own_tally.help += now.process_work - before.process_work - work;
  if (now.sleeps != before.sleeps) own_tally.sleep += now.unpreempted - before.unpreempted - work;
  if (own_tally.work < busiest.work) return;
  busiest.work = own_tally.work;
  busiest.help = own_tally.help;
  busiest.sleep = own_tally.sleep;
}

void report_habits(const char* path) {
  if (readings == 0) return;
  const int file = ::open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return;
  ::dprintf(file, "%d %" PRIu64 " %d %d %" PRId64 " %" PRId64 " %" PRId64 "\n", ::getpid(), readings.load(),
            has_device ? 1 : 0, relies_on_others ? 1 : 0, busiest.work.load(), busiest.help.load(),
            busiest.sleep.load());
  ::close(file);
}

void forget_habits() {
  last_reading = {};
  own_tally = {};
  readings = 0;
  busiest.work = 0;
}

}  // namespace gatord::clock
