#include "client-sim/agent/connection.hpp"

#include <array>
#include <csignal>
#include <list>
#include <utility>

#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/write.hpp>

#include "support/files/file.hpp"
#include "support/sockets/socket.hpp"

namespace gatord::sim {
namespace {

namespace asio = boost::asio;
using sockets::Task;
using sockets::with_error;
using support::Clock;

constexpr Duration close_timeout = std::chrono::seconds(10);

class Connection {
 public:
  Connection(sockets::Socket socket, std::unique_ptr<AgentCore> agent)
      : socket_(std::move(socket)), timer_(socket_.get_executor()), agent_(std::move(agent)) {}

  void start(asio::io_context& io, std::function<void()> on_end) {
    sockets::spawn(io, write_loop(std::move(on_end)));
    sockets::spawn(io, read_loop());
  }
  void interrupt() {
    interrupted_ = true;
    timer_.cancel();
  }
  [[nodiscard]] const support::Failure& failure() const { return failure_; }

 private:
  Task read_loop() {
    for (std::array<std::uint8_t, 4096> buffer{}; !server_gone_;) {
      const auto [error, size] = co_await socket_.async_read_some(asio::buffer(buffer), with_error);
      if (!error) agent_->receive(std::span(buffer).first(size), Clock::now());
      server_gone_ |= error.failed();
      has_news_ = true;
      timer_.cancel();
    }
  }

  Task write_loop(std::function<void()> on_end) {
    sockets::ErrorCode error;
    while (!complete_ && !interrupted_ && !server_gone_ && !error) {
      const Time due = produce();
      error = std::get<0>(co_await async_write(socket_, asio::buffer(output_), with_error));
      output_.clear();
      if (!has_news_ && !interrupted_ && !error && due > Clock::now()) co_await sockets::sleep_until(timer_, due);
    }
    if (!failure_ && !interrupted_ && (!complete_ || error)) failure_ = "the server closed the connection";

    // The server closes once it has read everything. Closing first could reset the connection and lose the tail.
    socket_.shutdown(sockets::Socket::shutdown_send, error);
    const Time deadline = Clock::now() + (interrupted_ ? std::chrono::seconds(1) : close_timeout);
    while (!server_gone_ && Clock::now() < deadline) co_await sockets::sleep_until(timer_, deadline);
    socket_.close();
    on_end();
  }

  Time produce() {
    has_news_ = false;
    std::optional<Time> due;
    try {
      due = agent_->produce(Clock::now(), output_);
    } catch (const std::runtime_error& error) {
      failure_ = error.what();
    }
    complete_ = !due;
    return due.value_or(Time{});
  }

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

}  // namespace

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
