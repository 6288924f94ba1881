#include "server/supervisor/isolation.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include <fmt/format.h>

#include "support/error.hpp"
#include "support/files/file.hpp"

namespace gatord::supervisor {
namespace {

[[noreturn]] void refuse(std::string_view step, std::error_code error = support::last_error()) {
  throw support::Error(fmt::format(
      "--isolate cannot {}: {}. It needs root or user namespaces: see the sysctls user.max_user_namespaces, "
      "kernel.unprivileged_userns_clone and kernel.apparmor_restrict_unprivileged_userns, and in a container its "
      "seccomp profile. With the preload library, runs need no namespace.",
      step, error.message()));
}

void write_setting(const char* path, const std::string& text) {
  const support::Descriptor file(::open(path, O_WRONLY | O_CLOEXEC));
  if (const std::error_code error = file ? support::write_all(file.get(), text) : support::last_error())
    refuse(fmt::format("write {}", path), error);
}

/// The user keeps their own ids inside it, so that the program sees no difference.
void enter_user_namespace() {
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  if (::unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) refuse("make a network namespace");
  write_setting("/proc/self/setgroups", "deny");
  write_setting("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
  write_setting("/proc/self/gid_map", fmt::format("{0} {0} 1", group));
}

/// The program will have no capabilities, and could then not open the preload library's log among our descriptors.
void drop_capabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  const std::array<__user_cap_data_struct, 2> none{};
  if (::syscall(SYS_capset, &header, none.data()) != 0) refuse("drop its capabilities");
}

}  // namespace

void isolate_network() {
  const bool needs_user_namespace = ::unshare(CLONE_NEWNET) != 0;
  if (needs_user_namespace) enter_user_namespace();
  const support::Descriptor socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  std::string_view("lo").copy(&request.ifr_name[0], IFNAMSIZ);
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  if (::ioctl(socket.get(), SIOCSIFFLAGS, &request) != 0) refuse("bring up loopback");
  if (needs_user_namespace) drop_capabilities();
}

}  // namespace gatord::supervisor
