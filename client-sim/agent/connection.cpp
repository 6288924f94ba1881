#include "client-sim/agent/connection.hpp"

#include <csignal>
#include <list>
#include <utility>

#include <boost/asio/signal_set.hpp>

#include "support/sockets/asio.hpp"

namespace gatord::sim {
namespace {

using support::Clock;
using transport::Stream;
using transport::Task;

constexpr Duration farewell_timeout = std::chrono::seconds(10);

class Link {
 public:
  Link(transport::asio::io_context& io, support::Descriptor socket, std::unique_ptr<Agent> agent,
       std::function<void()> on_end)
      : io_(io), stream_(io, socket.release()), timer_(io), agent_(std::move(agent)), on_end_(std::move(on_end)) {
    transport::spawn(io, write_loop());
    transport::spawn(io, read_loop());
  }

  void interrupt() {
    interrupted_ = true;
    timer_.cancel();
  }
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  Task read_loop() {
    while (!server_gone_ && stream_.is_open()) {
      co_await transport::wait_for(stream_, Stream::wait_read);
      if (stream_.is_open()) read();
      timer_.cancel();
    }
  }

  void read() {
    std::array<std::uint8_t, 4096> buffer{};
    const ssize_t size = ::recv(stream_.native_handle(), buffer.data(), buffer.size(), 0);
    if (size > 0)
      agent_->receive(std::span(buffer).first(static_cast<std::size_t>(size)), Clock::now());
    else
      server_gone_ = size == 0 || (errno != EAGAIN && errno != EINTR);
    has_news_ = true;
  }

  Task write_loop() {
    while (!complete_ && !interrupted_ && !server_gone_) {
      const Time due = produce();
      while (!write()) co_await transport::wait_for(stream_, Stream::wait_write);
      if (has_news_ || interrupted_ || due <= Clock::now())
        co_await transport::yield(io_);
      else
        co_await transport::sleep_until(timer_, due);
    }
    if (failure_.empty() && !interrupted_ && (!complete_ || !output_.empty()))
      failure_ = "the server closed the connection";

    // The server closes once it has read everything. Closing first could reset the connection and lose the tail.
    ::shutdown(stream_.native_handle(), SHUT_WR);
    const Time deadline = Clock::now() + (interrupted_ ? std::chrono::seconds(1) : farewell_timeout);
    while (!server_gone_ && Clock::now() < deadline) co_await transport::sleep_until(timer_, deadline);
    stream_.close();
    on_end_();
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

  /// Whether there is no point in writing more.
  bool write() {
    while (written_ < output_.size()) {
      const ssize_t size = ::send(stream_.native_handle(), &output_[written_], output_.size() - written_, MSG_NOSIGNAL);
      if (size < 0 && (errno == EAGAIN || errno == EINTR)) return false;
      if (size < 0) return server_gone_ = true;
      written_ += static_cast<std::size_t>(size);
    }
    output_.clear();
    written_ = 0;
    return true;
  }

  transport::asio::io_context& io_;
  Stream stream_;
  transport::Timer timer_;
  std::unique_ptr<Agent> agent_;
  std::function<void()> on_end_;
  protocol::Buffer output_;
  std::size_t written_ = 0;
  bool has_news_ = false;
  bool complete_ = false;
  bool interrupted_ = false;
  bool server_gone_ = false;
  std::string failure_;
};

}  // namespace

std::vector<std::string> run_agents(const transport::Address& server, std::size_t count,
                                    const std::function<std::unique_ptr<Agent>(std::size_t)>& make_agent) {
  support::raise_descriptor_limit();
  transport::asio::io_context io(1);
  transport::asio::signal_set signals(io);
  std::list<Link> links;
  std::size_t running = count;
  for (std::size_t i = 0; i < count; ++i) {
    std::unique_ptr<Agent> agent = make_agent(i);
    links.emplace_back(io, transport::connect(server), std::move(agent), [&] {
      if (--running == 0) signals.cancel();
    });
  }
  signals.add(SIGINT);
  signals.add(SIGTERM);
  signals.async_wait([&](boost::system::error_code cancelled, int /*number*/) {
    // A second signal ends the process, even if the server has stopped reading.
    signals.clear();
    if (cancelled) return;
    for (Link& link : links) link.interrupt();
  });
  io.run();

  std::vector<std::string> failures;
  for (const Link& link : links) {
    if (!link.failure().empty()) failures.push_back(link.failure());
  }
  return failures;
}

}  // namespace gatord::sim
