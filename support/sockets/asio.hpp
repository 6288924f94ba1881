#pragma once

// The parts of Asio that this project uses. Include it only from files that do socket I/O: it is slow to compile.

// Asio 1.81 uses std::exchange without including its header.
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "support/sockets/socket.hpp"

namespace gatord::transport {

namespace asio = boost::asio;

using Task = asio::awaitable<void>;
using Stream = asio::posix::stream_descriptor;
using Timer = asio::steady_timer;

/// Starts a task. An exception that escapes it comes out of `io_context::run`.
void spawn(asio::io_context& io, Task task);

/// These end early when the stream is closed or the timer cancelled; the caller looks at its own state to see why.
Task wait_for(Stream& stream, Stream::wait_type readiness);
Task sleep_until(Timer& timer, support::Clock::time_point time);

/// Lets the other tasks have a turn.
Task yield(asio::io_context& io);

/// Accepts connections on an I/O context until it is destroyed.
class Acceptor {
 public:
  using OnConnection = std::function<void(Listener::Accepted)>;

  /// `on_connection` also gets the first error of each run of errors, with no socket.
  Acceptor(asio::io_context& io, const Address& address, OnConnection on_connection, bool owner_only = false);
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  ~Acceptor();

  [[nodiscard]] const std::string& address() const;

  /// Takes the connections that already wait, at most `most` of them.
  void accept_waiting(std::size_t most);

 private:
  struct State;
  static Task run(std::shared_ptr<State> state);
  std::shared_ptr<State> state_;
};

}  // namespace gatord::transport
