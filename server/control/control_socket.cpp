#include "server/control/control_socket.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/error.hpp"
#include "support/files/file.hpp"
#include "support/sockets/address.hpp"

namespace gatord::control {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view stopping_infix = ".old-";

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
std::vector<std::string> live_sockets(const fs::path& folder, const std::string& prefix = {}) {
  std::vector<std::string> sockets;
  std::error_code error;
  for (fs::directory_iterator entry(folder / ".", error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    const std::string path = folder / name;
    std::error_code gone;
    if (!name.starts_with(prefix) || !entry->is_socket(gone)) continue;
    const bool can_be_asked = path.size() < sizeof(sockaddr_un::sun_path);
    if (can_be_asked && sockets::is_abandoned(sockets::Address("unix:" + path)))
      fs::remove(path, gone);
    else
      sockets.push_back(path);
  }
  std::ranges::sort(sockets);
  return sockets;
}

bool is_second_name(const fs::path& socket) {
  return socket.filename().native().find(stopping_infix) != std::string::npos;
}

bool is_stopping(const std::string& socket, const std::vector<std::string>& second_names) {
  return std::ranges::any_of(second_names, [&](const std::string& name) {
    struct stat first {};
    struct stat second {};
    return ::lstat(socket.c_str(), &first) == 0 && ::lstat(name.c_str(), &second) == 0 && first.st_ino == second.st_ino;
  });
}

}  // namespace

std::string new_control_socket() {
  const std::string folder = folder_name();
  ::mkdir(folder.c_str(), S_IRWXU);
  require_private(folder);
  const std::vector<std::string> taken = live_sockets(folder);
  std::string path = fmt::format("{}/{}.sock", folder, ::getpid());
  // Servers in different containers can share a pid.
  for (int n = 2; std::ranges::binary_search(taken, path); ++n)
    path = fmt::format("{}/{}-{}.sock", folder, ::getpid(), n);
  return path;
}

std::string find_control_socket() {
  const std::string folder = folder_name();
  if (fs::exists(folder)) require_private(folder);
  std::vector<std::string> sockets = live_sockets(folder);
  std::erase_if(sockets, is_second_name);
  const auto stops = [second_names = stopping_servers(folder + '/')](const std::string& socket) {
    return is_stopping(socket, second_names);
  };
  if (!std::ranges::all_of(sockets, stops)) std::erase_if(sockets, stops);
  if (sockets.empty())
    throw support::Error("no server is running: " + folder +
                         " has no socket. If it was started with --control, give that here too");
  if (sockets.size() > 1) {
    throw support::Error(
        fmt::format("{} servers are running; choose one with --control: {}", sockets.size(), fmt::join(sockets, " ")));
  }
  return sockets.front();
}

std::string name_when_stopping(const std::string& socket) {
  return fmt::format("{}{}{}", socket, stopping_infix, ::getpid());
}

std::vector<std::string> stopping_servers(const std::string& socket) {
  const fs::path path = socket;
  // In the usual folder, each server has another name.
  const std::string prefix =
      path.parent_path() == folder_name() ? "" : path.filename().native() + std::string(stopping_infix);
  std::vector<std::string> sockets = live_sockets(path.parent_path(), prefix);
  std::erase_if(sockets, std::not_fn(is_second_name));
  return sockets;
}

void take_from_stopping_server(const std::string& socket) {
  if (is_stopping(socket, stopping_servers(socket))) ::unlink(socket.c_str());
}

}  // namespace gatord::control
