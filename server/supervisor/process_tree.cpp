#include "server/supervisor/process_tree.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include <fmt/format.h>

#include "server/supervisor/proc_files.hpp"
#include "support/files/file.hpp"
#include "support/files/processes.hpp"

namespace gatord::supervisor {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(Variables variables) {
  variables["NOTIFY_SOCKET"] = "";
  std::vector<std::string> environment;
  for (const auto& [name, value] : variables) {
    if (!value.empty()) environment.push_back(fmt::format("{}={}", name, value));
  }
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string name(text.substr(0, text.find('=')));
    if (!variables.contains(name)) environment.emplace_back(text);
  }
  return environment;
}

/// Runs in the child of a process with threads, so it makes only system calls. It writes the errno of a failure to
/// `report`.
[[noreturn]] void become_program(char* const* arguments, char* const* environment, int report) {
  // The program gets none of the blocking and ignoring that this process does for its own sake.
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::execvpe(arguments[0], arguments, environment);
  const int error = errno;
  const ssize_t written = ::write(report, &error, sizeof error);
  ::_exit(written > 0 ? 127 : 126);
}

}  // namespace

ProcessTree::ProcessTree(std::vector<std::string> command, const Variables& variables) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGCHLD, SIG_DFL);
  std::vector<std::string> environment = environment_with(variables);
  const std::vector<char*> argument_list = pointers_to(command);
  const std::vector<char*> environment_list = pointers_to(environment);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw CannotStart(command.front(), support::last_error());
  const support::Descriptor from_child(ends[0]);
  support::Descriptor to_parent(ends[1]);

  // After posix_spawn, the program's peak of memory would start at that of this process.
  program_ = ::fork();
  if (program_ < 0) throw CannotStart(command.front(), support::last_error());
  if (program_ == 0) become_program(argument_list.data(), environment_list.data(), to_parent.get());
  ::close(to_parent.release());
  int error = 0;
  const bool has_failed = ::read(from_child.get(), &error, sizeof error) > 0;
  if (has_failed) {
    ::waitpid(program_, nullptr, 0);
    throw CannotStart(command.front(), {error, std::generic_category()});
  }
}

void ProcessTree::reap(const std::function<void()>& before_each) {
  while (true) {
    siginfo_t ended{};
    empty_ = ::waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0;
    if (empty_ || ended.si_pid == 0) return;
    before_each();
    collect(ended.si_pid);
  }
}

void ProcessTree::collect(pid_t process) {
  const bool hides_children = status_of(process).value_or(ProcessStatus()).ignores_children;
  if (hides_children || has_waited_for_child(process)) has_unseen_ends_ = true;
  int status = 0;
  rusage usage{};
  ::wait4(process, &status, 0, &usage);
  // The peak covers the children that the process has waited for.
  peak_of_ended_.include({static_cast<std::uint64_t>(usage.ru_maxrss) << 10, hides_children});
  if (process != program_) return;
  fatal_signal_ = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  status_ = fatal_signal_ != 0 ? 128 + fatal_signal_ : WEXITSTATUS(status);
}

support::Failure ProcessTree::failure() const {
  if (fatal_signal_ != 0)
    return fmt::format("the program was ended by signal {} ({})", fatal_signal_, ::strsignal(fatal_signal_));
  if (status_.value_or(0) == 0) return std::nullopt;
  return fmt::format("the program exited with status {}", status_.value_or(0));
}

void ProcessTree::sample_memory() {
  for (const pid_t process : listed_descendants()) {
    if (const std::optional<ProcessStatus> status = status_of(process))
      sampled_peak_.include({status->peak_memory.value_or(0), status->ignores_children});
  }
}

mock::ProgramMemory ProcessTree::peak_memory() const {
  mock::ProgramMemory peak = peak_of_ended_;
  for (const pid_t process : empty_ ? std::vector<pid_t>() : descendants()) {
    const ProcessStatus status = status_of(process).value_or(ProcessStatus());
    // The figure of a process that has ended goes to its parent, where it cannot be read until that has ended too.
    const bool is_lower_bound = !status.peak_memory || status.ignores_children || has_waited_for_child(process);
    peak.include({status.peak_memory.value_or(0), is_lower_bound});
  }
  // A process whose final figure never came can have grown after its last sample. The system's counts are not exact.
  const bool is_unaccounted = sampled_peak_.bytes > peak.bytes + peak.bytes / 16 + (1U << 20);
  peak.include({sampled_peak_.bytes, sampled_peak_.is_lower_bound || is_unaccounted});
  return peak;
}

void ProcessTree::signal_program(int number) const {
  if (!status_) ::kill(program_, number);
}

void ProcessTree::signal_other_groups(int number) {
  const pid_t own_group = ::getpgrp();
  for (const pid_t process : descendants()) {
    if (::getpgid(process) != own_group) ::kill(process, number);
  }
}

void ProcessTree::signal_all(int number) {
  for (const pid_t process : descendants()) ::kill(process, number);
}

void ProcessTree::end_all(support::Duration grace) {
  signal_all(SIGTERM);
  const auto kill_time = support::Clock::now() + grace;
  const auto give_up_time = kill_time + std::chrono::seconds(2);
  reap();
  while (!empty_ && support::Clock::now() < give_up_time) {
    const bool is_time_to_kill = support::Clock::now() >= kill_time;
    if (is_time_to_kill) signal_all(SIGKILL);
    wait_for_a_child(is_time_to_kill ? give_up_time : kill_time);
    reap();
  }
}

// Any child will do, since the tree is not empty before that one has ended.
void ProcessTree::wait_for_a_child(support::Clock::time_point deadline) {
  const std::vector<pid_t> processes = descendants();
  const pid_t child = processes.empty() ? 0 : processes.front();
  // Without a pidfd, as before Linux 5.3, the wait lasts until the deadline.
  const support::Descriptor pidfd(static_cast<int>(::syscall(SYS_pidfd_open, child, 0)));
  pollfd end{pidfd.get(), POLLIN, 0};
  const timespec timeout = support::time_left(deadline);
  ::ppoll(&end, 1, &timeout, nullptr);
}

std::optional<bool> ProcessTree::contains(pid_t process) {
  const std::vector<support::ProcessId> lineage = support::lineage_of(static_cast<std::uint32_t>(process));
  if (lineage.empty()) return std::nullopt;
  const auto own = static_cast<std::uint32_t>(::getpid());
  return std::ranges::count(lineage.begin() + 1, lineage.end(), own, &support::ProcessId::pid) > 0;
}

}  // namespace gatord::supervisor
