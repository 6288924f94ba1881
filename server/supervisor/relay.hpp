#pragma once

#include <memory>
#include <string>
#include <thread>

#include <boost/asio/executor_work_guard.hpp>

#include "server/net/guests.hpp"
#include "server/net/listeners.hpp"
#include "support/sockets/socket.hpp"

namespace gatord::supervisor {

/// Takes the fixed sockets if they are free, and carries the guests' connections to another process's server.
class Relay {
 public:
  /// `private_socket` is that server's.
  Relay(net::Guests& guests, const std::string& private_socket);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  /// Takes the connections that wait.
  void catch_up();
  /// Whether a connection has not ended at the server yet.
  [[nodiscard]] bool is_busy();

 private:
  void carry(sockets::Socket guest, const sockets::Address& target);

  sockets::asio::io_context io_{1};
  sockets::asio::executor_work_guard<sockets::asio::io_context::executor_type> work_{io_.get_executor()};
  net::Listeners listeners_;
  std::shared_ptr<int> in_use_ = std::make_shared<int>();  ///< Each connection has a copy.
  std::thread thread_;
};

}  // namespace gatord::supervisor
