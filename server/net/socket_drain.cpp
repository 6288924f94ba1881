#include "server/net/socket_drain.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <list>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>

#include "support/sockets/socket.hpp"

namespace gatord::net {
namespace {

/// The `cat` ends when the peer does, and holds nothing else of ours open.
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
  ::posix_spawn(nullptr, "/bin/cat", &files, &attributes, arguments.data(), &arguments[1]);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
}

}  // namespace

class SocketDrain::Impl {
 public:
  Impl() = default;
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() {
    // Posting the stop lets the sockets that were just added arrive first.
    sockets::asio::post(io_, [this] { io_.stop(); });
    thread_.join();
    for (Stream& stream : streams_) leave_to_cat(support::Descriptor(stream.release()));
  }

  void add(support::Descriptor socket) {
    sockets::asio::post(io_, [this, socket = std::move(socket)]() mutable {
      if (streams_.size() >= max_streams) return;
      const auto stream = streams_.emplace(streams_.end(), io_, socket.release());
      sockets::spawn(io_, drain(stream));
    });
  }

 private:
  using Stream = sockets::asio::posix::stream_descriptor;
  static constexpr std::size_t max_streams = 256;

  sockets::Task drain(std::list<Stream>::iterator stream) {
    sockets::ErrorCode error;
    while (!error)
      error = std::get<0>(co_await stream->async_read_some(sockets::asio::buffer(ignored_), sockets::with_error));
    streams_.erase(stream);
  }

  sockets::asio::io_context io_{1};
  sockets::asio::executor_work_guard<sockets::asio::io_context::executor_type> work_{io_.get_executor()};
  std::list<Stream> streams_;
  std::vector<char> ignored_ = std::vector<char>(64U << 10);
  std::thread thread_{[this] { io_.run(); }};
};

SocketDrain::SocketDrain() : impl_(std::make_unique<Impl>()) {}
SocketDrain::~SocketDrain() = default;

void SocketDrain::add(support::Descriptor socket) { impl_->add(std::move(socket)); }

}  // namespace gatord::net
