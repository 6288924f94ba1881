#pragma once

// Arm NN connects only to one fixed socket. So that tests need not share it, `connect` is replaced: in a test program
// by gtest.hpp, and in pytest by libgatord-redirect.so. The preload library does the same and more.

#include <dlfcn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace gatord::mock::detail {

/// Holds `@NAME`. While it is not set, nothing is redirected.
inline constexpr const char* redirect_variable = "GATORD_REDIRECT";

/// Connecting this descriptor shows whether the replacement is in force: it gives EALREADY instead of EBADF.
inline constexpr int redirect_probe = -4242;

inline int redirected_connect(int socket, const sockaddr* address, socklen_t size) {
  const auto next = reinterpret_cast<int (*)(int, const sockaddr*, socklen_t)>(::dlsym(RTLD_NEXT, "connect"));
  if (socket == redirect_probe) {
    errno = EALREADY;
    return -1;
  }
  if (next == nullptr) return static_cast<int>(::syscall(SYS_connect, socket, address, size));  // A static program.
  sockaddr_un wanted{AF_UNIX, "\0gatord_namespace"};
  if (size != sizeof wanted || std::memcmp(address, &wanted, sizeof wanted) != 0) return next(socket, address, size);
  if (const char* name = std::getenv(redirect_variable); name != nullptr && name[0] == '@')
    std::strncpy(wanted.sun_path + 1, name + 1, sizeof wanted.sun_path - 2);
  return next(socket, reinterpret_cast<const sockaddr*>(&wanted), size);
}

}  // namespace gatord::mock::detail
