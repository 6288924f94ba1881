#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "gatord/mock/mock_server.hpp"
#include "server/net/guests.hpp"
#include "support/sockets/listener.hpp"

namespace gatord::net {

/// Where a server listens. It never changes.
struct Addresses {
  std::vector<std::string> of_agents;  ///< Those of the options first.
  std::string private_socket;          ///< Empty if there is none.
  std::vector<std::string> taken;      ///< The fixed sockets that it wanted, and that another process had.
};

/// Opens all that a server listens on.
class Listeners {
 public:
  using OnConnection = std::function<void(sockets::Socket, std::string peer)>;
  struct Handlers {
    OnConnection on_pipe_agent;
    OnConnection on_annotating_thread;
    OnConnection on_annotating_process;
    std::function<void(sockets::ErrorCode)> on_error;
  };

  /// Throws for an address that cannot be had.
  void open(sockets::asio::io_context& io, const mock::Options& options, const Handlers& handlers);
  /// Those of the fixed sockets that the guests want, if they are free.
  void open_fixed(sockets::asio::io_context& io, Guests& guests, const Handlers& handlers);

  std::list<sockets::Listener> of_pipe;
  std::list<sockets::Listener> of_annotations;
  Addresses addresses;

 private:
  std::string open_for_pipe(sockets::asio::io_context& io, const std::string& address, const Handlers& handlers);
  void open_for_annotations(sockets::asio::io_context& io, const std::string& name, const Handlers& handlers);
};

}  // namespace gatord::net
