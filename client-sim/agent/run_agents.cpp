#include "client-sim/agent/run_agents.hpp"

#include <csignal>
#include <list>
#include <utility>

#include <boost/asio/signal_set.hpp>

#include "client-sim/agent/connection.hpp"
#include "support/files/file.hpp"

namespace gatord::sim {

namespace asio = boost::asio;

std::vector<std::string> run_agents(const sockets::Address& server, std::size_t count,
                                    const std::function<std::unique_ptr<AgentCore>(std::size_t)>& make_agent) {
  support::raise_descriptor_limit();
  asio::io_context io(1);
  std::list<Connection> connections;
  for (std::size_t i = 0; i < count; ++i) {
    std::unique_ptr<AgentCore> agent = make_agent(i);
    connections.emplace_back(sockets::connect(io, server), std::move(agent));
  }
  asio::signal_set signals(io, SIGINT, SIGTERM);
  std::size_t running = count;
  for (Connection& connection : connections) {
    connection.start(io, [&] {
      if (--running == 0) signals.cancel();
    });
  }
  signals.async_wait([&](boost::system::error_code cancelled, int /*number*/) {
    // A second signal ends the process, even if the server has stopped reading.
    signals.clear();
    if (cancelled) return;
    for (Connection& connection : connections) connection.interrupt();
  });
  io.run();

  std::vector<std::string> failures;
  for (const Connection& connection : connections) {
    if (const support::Failure& failure = connection.failure()) failures.push_back(*failure);
  }
  return failures;
}

}  // namespace gatord::sim
