#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "server/net/guests.hpp"
#include "server/session/addresses.hpp"
#include "support/sockets/handover.hpp"
#include "support/sockets/listener.hpp"

namespace gatord::net {

/// Whether it is Arm NN's address, or one of those of Arm's annotation client.
bool is_fixed_socket(const std::string& address);

/// Opens all that a server, a session or a relay listens on.
class Listeners {
 public:
  using OnConnection = std::function<void(sockets::Socket, std::string peer)>;
  struct Handlers {
    OnConnection on_pipe_agent;
    OnConnection on_annotating_thread;
    OnConnection on_annotating_process;
    std::function<void(sockets::ErrorCode)> on_error;
  };

  struct Wanted {
    std::vector<std::string> listen{};
    bool private_sockets = false;
    std::string annotations_name{};               ///< Empty for none.
    std::vector<std::string> annotation_ports{};  ///< None, or one for data and one for parents.

    [[nodiscard]] bool hears_annotations() const {
      return private_sockets || !annotations_name.empty() || !annotation_ports.empty();
    }
  };

  // These two throw for an address that cannot be had.
  void open(sockets::asio::io_context& io, const Wanted& wanted, const Handlers& handlers);
  /// The name and the ports for annotations: all or none.
  void open_annotations(sockets::asio::io_context& io, const Wanted& wanted, const Handlers& handlers);
  /// For a session that has a private socket; see handover.hpp.
  void open_for_handovers(sockets::asio::io_context& io, const Handlers& handlers);
  /// Those of the fixed sockets that the guests want, if they are free.
  void open_fixed(sockets::asio::io_context& io, Guests& guests, const Handlers& handlers);

  std::list<sockets::Listener> of_pipe;
  std::list<sockets::Listener> of_annotations;
  std::optional<sockets::HandoverListener> of_handovers;
  session::Addresses addresses;

 private:
  std::string open_for_pipe(sockets::asio::io_context& io, const std::string& address, const Handlers& handlers);
  void open_for_annotations(sockets::asio::io_context& io, const std::string& name, const Handlers& handlers);
};

}  // namespace gatord::net
