#include "server/supervisor/process_tree.hpp"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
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

std::multimap<pid_t, pid_t> children_by_parent() {
  std::multimap<pid_t, pid_t> children;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto pid = support::parse_integer<pid_t>(entry.path().filename().string());
    if (!pid) continue;
    std::ifstream status(entry.path() / "status");
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with("PPid:"))
        children.emplace(support::parse_integer<pid_t>(support::trim(line.substr(5))).value_or(0), *pid);
    }
  }
  return children;
}

std::vector<pid_t> descendants() {
  std::multimap<pid_t, pid_t> children = children_by_parent();
  std::vector<pid_t> found{::getpid()};
  for (std::size_t i = 0; i < found.size(); ++i) {
    while (const auto child = children.extract(found[i])) found.push_back(child.mapped());
  }
  return {found.begin() + 1, found.end()};
}

}  // namespace

ProcessTree::ProcessTree(std::vector<std::string> command, const Variables& variables) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGCHLD, SIG_DFL);
  std::vector<std::string> environment;
  for (const auto& [name, value] : variables) environment.push_back(fmt::format("{}={}", name, value));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string name(text.substr(0, text.find('=')));
    if (!variables.contains(name) && name != "NOTIFY_SOCKET") environment.emplace_back(text);
  }

  // The program gets none of the blocking and ignoring that this process does for its own sake.
  sigset_t none;
  ::sigemptyset(&none);
  sigset_t ignored_here = none;
  ::sigaddset(&ignored_here, SIGPIPE);
  ::sigaddset(&ignored_here, SIGXFSZ);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setsigdefault(&attributes, &ignored_here);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int error = ::posix_spawnp(&program_, command.front().c_str(), nullptr, &attributes,
                                   pointers_to(command).data(), pointers_to(environment).data());
  ::posix_spawnattr_destroy(&attributes);
  if (error != 0) support::fail_in_system("cannot run " + command.front(), {error, std::generic_category()});
}

void ProcessTree::reap() {
  int status = 0;
  pid_t ended = 0;
  while ((ended = ::waitpid(-1, &status, WNOHANG)) > 0) {
    if (ended != program_) continue;
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    if (WIFSIGNALED(status))
      failure_ =
          fmt::format("the program was ended by signal {} ({})", WTERMSIG(status), ::strsignal(WTERMSIG(status)));
    else if (status != 0)
      failure_ = fmt::format("the program exited with status {}", WEXITSTATUS(status));
  }
  empty_ = ended < 0;
}

void ProcessTree::signal_program(int number) const {
  if (!status_) ::kill(program_, number);
}

void ProcessTree::end_all(support::Duration grace) {
  const auto signal_all = [](int number) {
    for (const pid_t process : descendants()) ::kill(process, number);
  };
  signal_all(SIGTERM);
  const auto kill_time = support::Clock::now() + grace;
  for (reap(); !empty_ && support::Clock::now() < kill_time + std::chrono::seconds(2); reap()) {
    if (support::Clock::now() >= kill_time) signal_all(SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

bool ProcessTree::contains(pid_t process) { return std::ranges::count(descendants(), process) > 0; }

}  // namespace gatord::supervisor
