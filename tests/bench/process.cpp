#include "tests/bench/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <thread>

#include "support/error.hpp"
#include "support/files/file.hpp"
#include "support/files/input_file.hpp"
#include "support/files/processes.hpp"

namespace gatord::bench {
namespace {

double seconds_on(clockid_t clock) {
  timespec time{};
  if (::clock_gettime(clock, &time) != 0) throw support::Error("cannot read a process's clock");
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

double seconds_in(timeval time) { return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6; }

void pause_briefly() { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }

}  // namespace

Process::Process(std::vector<std::string> command) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  const int error = ::posix_spawnp(&pid_, words[0], &actions, nullptr, words.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) support::fail_in_system("cannot run " + command.front(), {error, std::generic_category()});
}

Process::Process(const std::function<void()>& function) : pid_(::fork()) {
  if (pid_ < 0) support::fail_in_system("cannot fork", {errno, std::generic_category()});
  if (pid_ > 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // The child must not unwind, since the parent's destructors remove files.
  try {
    function();
  } catch (const std::exception& error) {
    support::write_all(STDERR_FILENO, std::string(error.what()) + '\n');
    ::_exit(1);
  }
  ::_exit(0);
}

Process::~Process() {
  if (pid_ == 0) return;
  ::kill(pid_, SIGKILL);
  wait();
}

std::string Process::await_file(const std::filesystem::path& path) {
  while (!std::filesystem::exists(path)) {
    if (::waitpid(pid_, nullptr, WNOHANG) != 0) {
      pid_ = 0;
      throw support::Error("a server did not start");
    }
    pause_briefly();
  }
  return support::read_text(path);
}

bool Process::has_busy_thread() const {
  const std::filesystem::directory_iterator threads("/proc/" + std::to_string(pid_) + "/task");
  return std::any_of(begin(threads), end(threads), [](const std::filesystem::directory_entry& thread) {
    const std::string state = support::process_status(std::stoll(thread.path().filename()), "State:");
    return state.find_first_of("RD") != std::string::npos;
  });
}

// The clock of another process lags by up to a tick for each thread that runs. Waiting also takes in the work that a
// server does after it has closed a connection.
double Process::processor_time_when_idle() const {
  clockid_t clock{};
  if (::clock_getcpuclockid(pid_, &clock) != 0) throw support::Error("cannot find a process's clock");
  const double deadline = seconds_on(CLOCK_MONOTONIC) + 60;
  while (seconds_on(CLOCK_MONOTONIC) < deadline) {
    const double used = seconds_on(clock);
    if (!has_busy_thread() && seconds_on(clock) == used) return used;
    pause_briefly();
  }
  throw support::Error("a server stays busy with nothing to read");
}

double Process::peak_mib() const { return std::stod(support::process_status(pid_, "VmHWM:")) / 1024; }

Process::Exit Process::wait() {
  int status = -1;
  rusage usage{};
  ::wait4(pid_, &status, 0, &usage);
  pid_ = 0;
  return {status == 0, seconds_in(usage.ru_utime) + seconds_in(usage.ru_stime)};
}

void Process::stop() {
  ::kill(pid_, SIGTERM);
  wait();
}

Cost cost_of(const std::function<void()>& work) {
  const Cost start{seconds_on(CLOCK_PROCESS_CPUTIME_ID), seconds_on(CLOCK_MONOTONIC)};
  work();
  return {seconds_on(CLOCK_PROCESS_CPUTIME_ID) - start.processor, seconds_on(CLOCK_MONOTONIC) - start.wall};
}

Cost run_program(const std::vector<std::string>& command) {
  Process::Exit exit{};
  const double wall = cost_of([&] { exit = Process(command).wait(); }).wall;
  if (!exit.succeeded) throw support::Error(command.at(1) + " failed, or its totals are wrong");
  return {exit.processor_seconds, wall};
}

std::string own_program(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

}  // namespace gatord::bench
