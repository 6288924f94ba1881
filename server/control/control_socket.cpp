#include "server/control/control_socket.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/error.hpp"
#include "support/files/file.hpp"
#include "support/sockets/address.hpp"

namespace gatord::control {
namespace {

namespace fs = std::filesystem;

std::string folder_name() {
  const std::string runtime = support::environment("XDG_RUNTIME_DIR");
  // After su, the variable can still name another user's folder.
  const bool usable = !runtime.empty() && ::access(runtime.c_str(), W_OK) == 0;
  return usable ? runtime + "/gatord-mock" : fmt::format("/tmp/gatord-mock-{}", ::geteuid());
}

void require_private(const std::string& folder) {
  struct stat status {};
  if (::lstat(folder.c_str(), &status) != 0) support::fail_in_system("cannot use " + folder);
  if (!S_ISDIR(status.st_mode) || status.st_uid != ::geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    throw support::Error(folder + " is not a private folder of this user; remove it, or use --control");
  }
}

/// Removes the sockets of servers that were killed.
std::vector<std::string> live_sockets(const std::string& folder) {
  require_private(folder);
  std::vector<std::string> sockets;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    std::error_code gone;
    if (!entry.is_socket(gone)) continue;
    if (sockets::is_abandoned(sockets::Address("unix:" + entry.path().string())))
      fs::remove(entry.path(), gone);
    else
      sockets.push_back(entry.path());
  }
  std::ranges::sort(sockets);
  return sockets;
}

}  // namespace

std::string new_control_socket() {
  const std::string folder = folder_name();
  ::mkdir(folder.c_str(), S_IRWXU);
  const std::vector<std::string> taken = live_sockets(folder);
  std::string path = fmt::format("{}/{}.sock", folder, ::getpid());
  // Servers in different containers can share a pid.
  for (int n = 2; std::ranges::binary_search(taken, path); ++n)
    path = fmt::format("{}/{}-{}.sock", folder, ::getpid(), n);
  return path;
}

std::string find_control_socket() {
  const std::string folder = folder_name();
  const std::vector<std::string> sockets = fs::exists(folder) ? live_sockets(folder) : std::vector<std::string>();
  if (sockets.empty())
    throw support::Error("no server is running: " + folder +
                         " has no socket. If it was started with --control, give that here too");
  if (sockets.size() > 1) {
    throw support::Error(
        fmt::format("{} servers are running; choose one with --control: {}", sockets.size(), fmt::join(sockets, " ")));
  }
  return sockets.front();
}

}  // namespace gatord::control
