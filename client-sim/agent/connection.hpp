#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "client-sim/agent/agent_core.hpp"
#include "support/error.hpp"
#include "support/sockets/socket.hpp"

namespace gatord::sim {

/// Moves bytes between a socket and an agent, until its stream is complete and the server has read it.
class Connection {
 public:
  Connection(sockets::Socket socket, std::unique_ptr<AgentCore> agent)
      : socket_(std::move(socket)), timer_(socket_.get_executor()), agent_(std::move(agent)) {}

  /// After `on_end`, this may be destroyed.
  void start(sockets::asio::io_context& io, std::function<void()> on_end);
  /// Has the agent produce now.
  void wake();
  /// Ends the stream at a whole packet.
  void interrupt();
  [[nodiscard]] const support::Failure& failure() const { return failure_; }

 private:
  sockets::Task read_loop();
  sockets::Task write_loop(std::function<void()> on_end);
  Time produce();

  sockets::Socket socket_;
  sockets::Timer timer_;
  std::unique_ptr<AgentCore> agent_;
  protocol::Buffer output_;
  bool has_news_ = false;
  bool complete_ = false;
  bool interrupted_ = false;
  bool server_gone_ = false;
  support::Failure failure_;
};

}  // namespace gatord::sim
