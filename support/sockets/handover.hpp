#pragma once

// Gives a connection to another process. The peer notices nothing, and the system still says who it is.

#include <functional>
#include <memory>
#include <string>

#include <boost/asio/local/datagram_protocol.hpp>

#include "support/sockets/socket.hpp"

namespace gatord::sockets {

/// Never waits. Gives whether the `HandoverListener` at that abstract address has it now; `socket` is then closed.
bool hand_over(Socket& socket, const std::string& peer, const std::string& address);

class HandoverListener {
 public:
  using OnConnection = std::function<void(Socket, std::string peer)>;

  /// Throws if the abstract address is taken.
  HandoverListener(asio::io_context& io, const std::string& address, OnConnection on_connection);
  HandoverListener(const HandoverListener&) = delete;
  HandoverListener& operator=(const HandoverListener&) = delete;
  ~HandoverListener() = default;

  void accept_waiting();
  /// Takes those that wait, and refuses all from then on.
  void close();

 private:
  void await_connections();

  asio::local::datagram_protocol::socket socket_;
  OnConnection on_connection_;
  std::shared_ptr<HandoverListener*> alive_ =
      std::make_shared<HandoverListener*>(this);  ///< A handler can outlive this.
};

}  // namespace gatord::sockets
