#include "support/files/file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <filesystem>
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
