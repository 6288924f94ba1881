#include "server/supervisor/own_guests.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <string>

#include "server/supervisor/process_tree.hpp"

namespace gatord::supervisor {
namespace {

/// It ends when the peer does, and holds nothing else of ours open.
void leave_to_cat(const support::Descriptor& socket) {
  ::fcntl(socket.get(), F_SETFL, 0);
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, socket.get(), STDIN_FILENO);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    ::posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_WRONLY, 0);
  ::posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  ::posix_spawn_file_actions_addchdir_np(&files, "/");
  sigset_t none;
  ::sigemptyset(&none);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  std::string name = "cat";
  const std::array<char*, 2> arguments{name.data(), nullptr};
  ::posix_spawnp(nullptr, name.c_str(), &files, &attributes, arguments.data(), &arguments[1]);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
}

}  // namespace

OwnGuests::~OwnGuests() {
  drain_strangers();
  for (const support::Descriptor& socket : strangers_) leave_to_cat(socket);
}

bool OwnGuests::is_invited(std::uint32_t process) {
  constexpr std::size_t most_remembered = 1024;
  if (is_isolated_) return true;
  if (process == 0) return false;  // It is in another pid namespace, and not below ours.
  const bool is_known = std::ranges::count(invited_, process) > 0;
  const std::optional<bool> descends = ProcessTree::contains(static_cast<pid_t>(process));
  if (!descends && !is_known) has_missed_one_ = true;
  if (descends.value_or(false) && !is_known) invited_.push_back(process);
  if (invited_.size() > most_remembered) invited_.pop_front();
  return descends.value_or(is_known);
}

support::Failure OwnGuests::failure(const Outcome& program) const {
  if (!has_missed_one_ || !program.has_unseen_ends) return std::nullopt;
  return "a static program ended before it could be told whose it was (use --isolate)";
}

void OwnGuests::turn_away(support::Descriptor socket) {
  const std::lock_guard lock(mutex_);
  if (strangers_.size() < most_strangers) strangers_.push_back(std::move(socket));
}

void OwnGuests::drain_strangers() {
  const std::lock_guard lock(mutex_);
  std::erase_if(strangers_, [](const support::Descriptor& socket) {
    static std::array<char, 256U << 10> ignored;
    const ssize_t size = ::recv(socket.get(), ignored.data(), ignored.size(), MSG_DONTWAIT);
    return size == 0 || (size < 0 && errno != EAGAIN);
  });
}

}  // namespace gatord::supervisor
