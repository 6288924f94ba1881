#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <boost/asio/executor_work_guard.hpp>

#include "server/net/guests.hpp"
#include "server/net/listeners.hpp"
#include "support/sockets/socket.hpp"

namespace gatord::supervisor {

/// Takes the fixed sockets if they are free, and carries the guests' connections to another process's server.
class Relay {
 public:
  /// `private_socket` is that server's. The relay's thread calls `on_idle` whenever the last connection has ended.
  Relay(net::Guests& guests, const std::string& private_socket, std::function<void()> on_idle);
  /// For a server on another machine. The relay then has a private socket of its own.
  Relay(net::Guests& guests, const std::string& address, const std::vector<std::string>& annotation_ports,
        std::function<void()> on_idle);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  [[nodiscard]] const session::Addresses& addresses() const { return listeners_.addresses; }
  /// Whether it had to drop a connection, because the server could not be reached.
  [[nodiscard]] bool has_dropped_one() const { return has_dropped_one_; }

  /// Takes the connections that wait.
  void catch_up();
  /// Whether a connection has not ended at the server yet.
  [[nodiscard]] bool is_busy();

 private:
  struct Connection;

  [[nodiscard]] net::Listeners::Handlers carriers(const sockets::Address& pipe, const sockets::Address& data,
                                                  const sockets::Address& parent);
  void carry(sockets::Socket guest, const sockets::Endpoint& target);
  /// Copies until the end of `from`, which it passes on too. `connection` keeps both sockets alive.
  sockets::Task forward(std::shared_ptr<Connection> connection, sockets::Socket& from, sockets::Socket& to);

  sockets::asio::io_context io_{1};
  sockets::asio::executor_work_guard<sockets::asio::io_context::executor_type> work_{io_.get_executor()};
  net::Listeners listeners_;
  std::function<void()> on_idle_;
  std::atomic<std::size_t> open_directions_ = 0;  ///< Each connection begins with two.
  std::atomic<bool> has_dropped_one_ = false;
  std::thread thread_;
};

}  // namespace gatord::supervisor
