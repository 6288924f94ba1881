#include "server/daemon/process.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include <fmt/format.h>

#include "support/error.hpp"
#include "support/files/input_file.hpp"
#include "support/options/command_line.hpp"
#include "support/text/text.hpp"

namespace gatord::daemon {

using support::Descriptor;
using support::fail_in_system;

namespace {

/// A second lock on a pid file, for a moment: while a server takes the file, or looks whether it still has it.
void take_turn(const Descriptor& file, short type) {
  struct flock whole {
    .l_type = type, .l_whence = SEEK_SET
  };
  ::fcntl(file.get(), F_OFD_SETLKW, &whole);
}

}  // namespace

Background::Background() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_in_system("cannot go to the background");
  const Descriptor from_child(ends[0]);
  to_parent_ = Descriptor(ends[1]);
  const pid_t child = ::fork();
  if (child < 0) fail_in_system("cannot go to the background");
  if (child == 0) {
    ::setsid();
    return;
  }
  to_parent_ = {};
  char ready = 0;
  if (::read(from_child.get(), &ready, 1) == 1) ::_exit(support::exit_passed);
  ::waitpid(child, nullptr, 0);
  ::_exit(support::exit_unusable);
}

void Background::ready() {
  const Descriptor nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    struct stat status {};
    if (::fstat(stream, &status) != 0 || !S_ISREG(status.st_mode)) ::dup2(nothing.get(), stream);
  }
  support::write_all(to_parent_.get(), "1");
  to_parent_ = {};
}

PidFile::PidFile(std::string path) : path_(std::move(path)) {
  const std::string failure = "cannot write the pid file " + path_;
  struct stat locked {};
  // A server that is just leaving can remove the file between our opening and our locking it.
  while (locked.st_nlink == 0) {
    descriptor_ = Descriptor(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644));
    if (!descriptor_) fail_in_system(failure);
    take_turn(descriptor_, F_WRLCK);
    if (::flock(descriptor_.get(), LOCK_EX | LOCK_NB) != 0) {
      throw support::Error(
          fmt::format("a server is already running: pid {} holds {}", support::trim(support::read_text(path_)), path_));
    }
    if (::fstat(descriptor_.get(), &locked) != 0) fail_in_system(failure);
  }
  if (::ftruncate(descriptor_.get(), 0) != 0) fail_in_system(failure);
  if (const std::error_code error = support::write_all(descriptor_.get(), fmt::format("{}\n", ::getpid())))
    fail_in_system(failure, error);
  take_turn(descriptor_, F_UNLCK);
}

PidFile::~PidFile() {
  take_turn(descriptor_, F_WRLCK);
  // A successor that has come and gone has removed the file, and one that was killed has left a stale one.
  struct stat status {};
  if (::flock(descriptor_.get(), LOCK_EX | LOCK_NB) == 0 && ::fstat(descriptor_.get(), &status) == 0 &&
      status.st_nlink > 0)
    ::unlink(path_.c_str());
}

void PidFile::release() { ::flock(descriptor_.get(), LOCK_UN); }

void notify_systemd(std::string_view state) {
  const std::string name = support::environment("NOTIFY_SOCKET");
  sockaddr_un address{.sun_family = AF_UNIX};
  if (name.empty() || name.size() >= sizeof address.sun_path) return;
  name.copy(&address.sun_path[0], name.size());
  if (name[0] == '@') address.sun_path[0] = '\0';
  const Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ::sendto(socket.get(), state.data(), state.size(), MSG_DONTWAIT, reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size()));
}

}  // namespace gatord::daemon
