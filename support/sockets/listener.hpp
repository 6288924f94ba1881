#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <boost/asio/basic_socket_acceptor.hpp>

#include "support/error.hpp"
#include "support/sockets/address.hpp"
#include "support/sockets/socket.hpp"

namespace gatord::sockets {

struct AddressTaken : support::Error {
  using Error::Error;
};

/// Listens until it is closed or destroyed, and then removes its file, if it has one.
class Listener {
 public:
  /// How many connections are accepted before other work has its turn.
  static constexpr std::size_t batch = 256;

  struct Handlers {
    std::function<void(Socket, std::string peer)> on_connection;
    std::function<void(ErrorCode)> on_error;  ///< For the first of each run of errors, as when no descriptors are left.
  };

  /// Throws with the address and what to do about it. A socket file that nobody listens on is replaced.
  /// With `owner_only`, only this user can open the socket's file.
  Listener(asio::io_context& io, const Address& address, Handlers handlers, bool owner_only = false);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// With the port that the system picked.
  [[nodiscard]] const std::string& address() const { return address_; }

  /// Takes the connections that already wait, at most `most` of them.
  void accept_waiting(std::size_t most);
  /// From now on, only `accept_waiting` accepts.
  void stop_accepting() { alive_.reset(); }
  /// Goes on accepting until no connection waits, and refuses all from then on.
  void close_when_empty();
  [[nodiscard]] bool has_waiting();
  /// Whether the last try to accept failed, as when no descriptors are left.
  [[nodiscard]] bool is_failing() const { return failing_; }
  /// Leaves little room between the two ends of later TCP connections. On loopback there would be megabytes.
  void narrow_tcp_buffers();

 private:
  void await_connections();
  void close();

  asio::basic_socket_acceptor<asio::generic::stream_protocol> acceptor_;
  Timer pause_;
  Handlers handlers_;
  std::string address_;
  std::string path_;
  std::uint64_t inode_ = 0;  ///< Of that file.
  bool failing_ = false;
  bool closing_ = false;
  std::shared_ptr<Listener*> alive_ = std::make_shared<Listener*>(this);  ///< A handler can outlive this.
};

/// Whether a TCP peer is on this machine, so that no packet between us can get lost.
bool has_loopback_peer(const Socket& socket);
/// The address, with digits for the name of its host. Throws if that is unknown.
std::string with_numeric_host(const Address& address);
/// The IP address of a connection's own end, in brackets for IPv6. Empty for a Unix socket.
std::string own_host(const Socket& socket);

}  // namespace gatord::sockets
