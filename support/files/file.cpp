#include "support/files/file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

namespace gatord::support {

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

std::error_code write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      // Another process that shares the descriptor can have made it non-blocking.
      pollfd wanted{descriptor, POLLOUT, 0};
      ::poll(&wanted, 1, -1);
    } else if (errno != EINTR) {
      return last_error();
    }
  }
  return {};
}

void print(std::string_view text) {
  if (const std::error_code error = write_all(STDOUT_FILENO, text))
    fail_in_system("cannot write to standard output", error);
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string process_status(std::int64_t process, std::string_view key) {
  std::ifstream status("/proc/" + std::to_string(process) + "/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key)) return line.substr(key.size());
  }
  return {};
}

std::string thread_name(std::int64_t process, std::uint64_t thread) {
  std::ifstream file("/proc/" + std::to_string(process) + "/task/" + std::to_string(thread) + "/comm");
  std::string name;
  std::getline(file, name);
  return name;
}

std::optional<ProcessFacts> process_facts(const std::string& name) {
  constexpr int fields_from_parent_to_start = 17;
  std::ifstream file("/proc/" + name + "/stat");
  std::string text;
  std::getline(file, text, '\0');
  // The process's name comes second, in brackets, and can hold any character.
  const std::size_t end_of_name = text.rfind(')');
  if (end_of_name == std::string::npos) return std::nullopt;
  ProcessFacts facts;
  std::istringstream(text) >> facts.id.pid;
  std::istringstream fields(text.substr(end_of_name + 1));
  std::string ignored;
  char state = 0;
  fields >> state >> facts.parent;
  facts.has_ended = state == 'Z';
  for (int field = 0; field < fields_from_parent_to_start; ++field) fields >> ignored;
  fields >> facts.id.start_time;
  return facts;
}

void remove_regular_file(const std::string& path) {
  std::error_code ignored;
  if (is_regular_file(std::filesystem::symlink_status(path, ignored))) std::filesystem::remove(path, ignored);
}

void raise_descriptor_limit() {
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
}

}  // namespace gatord::support
