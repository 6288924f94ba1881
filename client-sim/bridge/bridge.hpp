#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "support/sockets/address.hpp"

namespace gatord::sim {

struct BridgeOptions {
  sockets::Address listen;
  sockets::Address server;
  std::size_t buffer_size;                           ///< For each application.
  std::function<void(const std::string&)> on_ready;  ///< Gets the address that is listened on.
  std::function<void(const std::string&)> log;
};

/// Carries each local connection to the server and back, until SIGINT or SIGTERM. Arm NN then gets 10 s to finish.
///
/// Arm NN drops what it cannot write, and aborts on a closed socket or half a packet. So the application is always
/// drained, only whole packets are dropped or passed back, and its socket stays open whatever happens to the server.
/// Gives whether every stream arrived whole.
bool run_bridge(const BridgeOptions& options);

}  // namespace gatord::sim
