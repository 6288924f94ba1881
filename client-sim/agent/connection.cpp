#include "client-sim/agent/connection.hpp"

#include <array>

#include <boost/asio/write.hpp>

namespace gatord::sim {

namespace asio = boost::asio;
using sockets::Task;
using sockets::with_error;
using support::Clock;

void Connection::start(asio::io_context& io, std::function<void()> on_end) {
  sockets::spawn(io, write_loop(std::move(on_end)));
  sockets::spawn(io, read_loop());
}

void Connection::wake() {
  has_news_ = true;
  timer_.cancel();
}

void Connection::interrupt() {
  interrupted_ = true;
  timer_.cancel();
}

Task Connection::read_loop() {
  for (std::array<std::uint8_t, 4096> buffer{}; !server_gone_; wake()) {
    const auto [error, size] = co_await socket_.async_read_some(asio::buffer(buffer), with_error);
    if (!error) agent_->receive(std::span(buffer).first(size), Clock::now());
    server_gone_ |= error.failed();
  }
}

Task Connection::write_loop(std::function<void()> on_end) {
  constexpr Duration close_timeout = std::chrono::seconds(10);
  sockets::ErrorCode error;
  while (!complete_ && !interrupted_ && !server_gone_ && !error) {
    const Time due = produce();
    error = std::get<0>(co_await async_write(socket_, asio::buffer(output_), with_error));
    output_.clear();
    if (!error) agent_->on_written();
    if (!complete_ && !has_news_ && !interrupted_ && !error && due > Clock::now())
      co_await sockets::sleep_until(timer_, due);
  }
  if (!failure_ && !interrupted_ && (!complete_ || error)) failure_ = "the server closed the connection";

  // The server closes once it has read everything. Closing first could reset the connection and lose the tail.
  socket_.shutdown(sockets::Socket::shutdown_send, error);
  const Time deadline = Clock::now() + (interrupted_ ? std::chrono::seconds(1) : close_timeout);
  while (!server_gone_ && Clock::now() < deadline) co_await sockets::sleep_until(timer_, deadline);
  socket_.close();
  while (!server_gone_) co_await sockets::sleep_until(timer_, Time::max());
  on_end();
}

Time Connection::produce() {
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

}  // namespace gatord::sim
