#include "server/supervisor/proc_files.hpp"

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include <fmt/format.h>

#include "support/files/processes.hpp"
#include "support/text/text.hpp"

namespace gatord::supervisor {
namespace {

std::vector<pid_t> all_processes() {
  std::vector<pid_t> all;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    if (const auto process = support::parse_integer<pid_t>(entry.path().filename().string())) all.push_back(*process);
  }
  return all;
}

}  // namespace

std::optional<ProcessStatus> status_of(pid_t process) {
  std::ifstream file(fmt::format("/proc/{}/status", process));
  ProcessStatus status;
  for (std::string line; std::getline(file, line);) {
    const auto number = [&line](int base) { return std::stoull(line.substr(line.find(':') + 1), nullptr, base); };
    if (line.starts_with("PPid:")) status.parent = static_cast<pid_t>(number(10));
    if (line.starts_with("VmHWM:")) status.peak_memory = number(10) << 10;
    // The kernel writes this line after the other two.
    if (line.starts_with("SigIgn:")) {
      const std::uint64_t sigchld_bit = std::uint64_t{1} << (SIGCHLD - 1);
      status.ignores_children = (number(16) & sigchld_bit) != 0;
      return status;
    }
  }
  return std::nullopt;
}

bool has_waited_for_child(pid_t process) {
  // A child's page faults are added to its parent's when the parent waits for it.
  constexpr std::size_t faults_of_children = 8;  // Counted from the field after the name.
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), line, '\0');
  const std::string_view after_name = std::string_view(line).substr(line.rfind(')') + 1);
  const auto fields = support::split(support::trim(after_name), ' ');
  return fields.size() <= faults_of_children || fields[faults_of_children] != "0";
}

std::vector<pid_t> processes_named(const std::string& name) {
  std::vector<pid_t> found;
  for (const pid_t process : all_processes()) {
    std::string command;
    std::getline(std::ifstream(fmt::format("/proc/{}/cmdline", process)), command, '\0');
    // A script has its interpreter as its command, and its own name as the process's.
    const bool has_name = std::filesystem::path(command).filename() == name ||
                          support::thread_name(process, static_cast<std::uint64_t>(process)) == name;
    if (has_name && process != ::getpid()) found.push_back(process);
  }
  return found;
}

std::vector<pid_t> descendants() {
  std::multimap<pid_t, pid_t> children;
  for (const pid_t process : all_processes()) {
    if (const auto status = status_of(process)) children.emplace(status->parent, process);
  }
  std::vector<pid_t> found{::getpid()};
  for (std::size_t i = 0; i < found.size(); ++i) {
    while (const auto child = children.extract(found[i])) found.push_back(child.mapped());
  }
  return {found.begin() + 1, found.end()};
}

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

}  // namespace gatord::supervisor
