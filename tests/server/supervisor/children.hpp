#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <chrono>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "server/supervisor/process_tree.hpp"
#include "support/files/file.hpp"

namespace gatord::supervisor {

inline constexpr std::chrono::seconds test_deadline{60};

inline bool eventually(const std::function<bool()>& condition) {
  const auto deadline = support::Clock::now() + test_deadline;
  while (!condition()) {
    if (support::Clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

inline std::vector<std::string> shell(const std::string& script) { return {"/bin/sh", "-c", script}; }

inline bool reap_until_empty(ProcessTree& tree) {
  return eventually([&] {
    tree.reap();
    return tree.empty();
  });
}

/// Reads and writes on it fail after the test's deadline.
inline support::Descriptor with_deadline(int socket) {
  const timeval limit{.tv_sec = test_deadline.count()};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) ::setsockopt(socket, SOL_SOCKET, option, &limit, sizeof limit);
  return support::Descriptor(socket);
}

}  // namespace gatord::supervisor
