#include "server/supervisor/process_tree.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include <fmt/format.h>

#include "support/files/file.hpp"
#include "support/text/text.hpp"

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
    if (!variables.contains(std::string(text.substr(0, text.find('='))))) environment.emplace_back(text);
  }
  return environment;
}

/// In the child of a process with threads, so it makes only system calls. If it fails, it writes errno to `report`.
[[noreturn]] void become_program(char* const* arguments, char* const* environment, int report) {
  // The program gets none of the blocking and ignoring that this process does for its own sake.
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::execvpe(arguments[0], arguments, environment);
  const int error = errno;
  ::_exit(::write(report, &error, sizeof error) > 0 ? 127 : 126);
}

/// The number after that key in /proc/PID/status. Nothing if the process has gone.
std::optional<std::uint64_t> status_number(pid_t process, std::string_view key) {
  const std::string text = support::process_status(process, key);
  return text.empty() ? std::nullopt : std::optional<std::uint64_t>(std::stoull(text));
}

std::optional<pid_t> parent_of(pid_t process) {
  const auto parent = status_number(process, "PPid:");
  return parent ? std::optional(static_cast<pid_t>(*parent)) : std::nullopt;
}

/// It has, if it counts page faults of children.
bool has_waited_for_child(pid_t process) {
  constexpr std::size_t faults_of_children = 8;  // Counted from the field after the name.
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), line, '\0');
  const auto fields = support::split(support::trim(std::string_view(line).substr(line.rfind(')') + 1)), ' ');
  return fields.size() <= faults_of_children || fields[faults_of_children] != "0";
}

/// It still shows once the process has ended.
bool ignores_children(pid_t process) {
  const std::string ignored = support::process_status(process, "SigIgn:");
  return !ignored.empty() && (std::stoull(ignored, nullptr, 16) >> (SIGCHLD - 1) & 1) != 0;
}

std::vector<pid_t> descendants() {
  std::multimap<pid_t, pid_t> children;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    if (const auto pid = support::parse_integer<pid_t>(entry.path().filename().string()))
      children.emplace(parent_of(*pid).value_or(0), *pid);
  }
  std::vector<pid_t> found{::getpid()};
  for (std::size_t i = 0; i < found.size(); ++i) {
    while (const auto child = children.extract(found[i])) found.push_back(child.mapped());
  }
  return {found.begin() + 1, found.end()};
}

/// Far quicker than `descendants`, but it can miss some, and not every kernel has these lists.
std::vector<pid_t> listed_descendants() {
  std::vector<pid_t> found{::getpid()};
  for (std::size_t i = 0; i < found.size(); ++i) {
    std::error_code gone;
    std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", found[i]), gone);
    for (; thread != std::filesystem::directory_iterator(); thread.increment(gone)) {
      std::ifstream children(thread->path() / "children");
      for (pid_t child = 0; children >> child;) found.push_back(child);
    }
  }
  return {found.begin() + 1, found.end()};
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
  if (int error = 0; ::read(from_child.get(), &error, sizeof error) > 0) {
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
    const bool hides_children = ignores_children(ended.si_pid);
    has_unseen_ends_ = has_unseen_ends_ || hides_children || has_waited_for_child(ended.si_pid);
    int status = 0;
    rusage usage{};
    ::wait4(ended.si_pid, &status, 0, &usage);
    // It covers the children that the process has waited for.
    peak_of_ended_.include({static_cast<std::uint64_t>(usage.ru_maxrss) << 10, hides_children});
    if (ended.si_pid != program_) continue;
    fatal_signal_ = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    status_ = fatal_signal_ != 0 ? 128 + fatal_signal_ : WEXITSTATUS(status);
  }
}

support::Failure ProcessTree::failure() const {
  if (fatal_signal_ != 0)
    return fmt::format("the program was ended by signal {} ({})", fatal_signal_, ::strsignal(fatal_signal_));
  if (status_.value_or(0) == 0) return std::nullopt;
  return fmt::format("the program exited with status {}", status_.value_or(0));
}

void ProcessTree::sample_memory() {
  for (const pid_t process : listed_descendants())
    sampled_peak_.include({status_number(process, "VmHWM:").value_or(0) << 10, ignores_children(process)});
}

mock::ProgramMemory ProcessTree::peak_memory() const {
  mock::ProgramMemory peak = peak_of_ended_;
  for (const pid_t process : empty_ ? std::vector<pid_t>() : descendants()) {
    // The figure of one that has ended goes to its parent, where it cannot be read until that has ended too.
    const std::optional<std::uint64_t> own = status_number(process, "VmHWM:");
    peak.include({own.value_or(0) << 10, !own || has_waited_for_child(process) || ignores_children(process)});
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
  for (reap(); !empty_ && support::Clock::now() < kill_time + std::chrono::seconds(2); reap()) {
    if (support::Clock::now() >= kill_time) signal_all(SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

std::optional<bool> ProcessTree::contains(pid_t process) {
  constexpr int most_steps = 1000;
  pid_t ancestor = process;
  for (int step = 0; step < most_steps; ++step) {
    const std::optional<pid_t> parent = parent_of(ancestor);
    if (!parent && ancestor == process) return std::nullopt;
    if (parent == ::getpid()) return true;
    // A process that is being removed shows the parent 0 too, but only once.
    if (parent == 0 && parent_of(ancestor) == 0) return false;
    // An ancestor that ends meanwhile leaves the process with another parent.
    ancestor = parent.value_or(0) != 0 ? parent.value_or(0) : process;
  }
  return false;
}

}  // namespace gatord::supervisor
