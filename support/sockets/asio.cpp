#include "support/sockets/asio.hpp"

#include <utility>

namespace gatord::transport {

void spawn(asio::io_context& io, Task task) {
  asio::co_spawn(io, std::move(task), [](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
  });
}

Task wait_for(Stream& stream, Stream::wait_type readiness) {
  boost::system::error_code ignored;
  co_await stream.async_wait(readiness, asio::redirect_error(asio::use_awaitable, ignored));
}

Task sleep_until(Timer& timer, support::Clock::time_point time) {
  boost::system::error_code ignored;
  timer.expires_at(time);
  co_await timer.async_wait(asio::redirect_error(asio::use_awaitable, ignored));
}

Task yield(asio::io_context& io) { co_await asio::post(io, asio::use_awaitable); }

struct Acceptor::State {
  std::unique_ptr<Listener> listener;
  OnConnection on_connection;
  Stream readiness;
  Timer pause;
  bool failing = false;

  void accept_waiting(std::size_t most) {
    for (; most > 0 && listener; --most) {
      Listener::Accepted accepted = listener->accept();
      const bool got_one = static_cast<bool>(accepted.socket);
      const bool was_failing = std::exchange(failing, accepted.error != 0);
      if (got_one || (failing && !was_failing)) on_connection(std::move(accepted));
      if (!got_one) return;
    }
  }
};

Acceptor::Acceptor(asio::io_context& io, const Address& address, OnConnection on_connection, bool owner_only) {
  auto listener = std::make_unique<Listener>(address, owner_only);
  Stream readiness(io, listener->duplicate());
  state_ =
      std::make_shared<State>(State{std::move(listener), std::move(on_connection), std::move(readiness), Timer(io)});
  spawn(io, run(state_));
}

Acceptor::~Acceptor() {
  boost::system::error_code ignored;
  state_->readiness.close(ignored);
  state_->listener.reset();
}

const std::string& Acceptor::address() const { return state_->listener->address(); }

void Acceptor::accept_waiting(std::size_t most) { state_->accept_waiting(most); }

Task Acceptor::run(std::shared_ptr<State> state) {
  constexpr std::size_t batch = 256;
  while (state->listener) {
    // With no descriptors left the listener stays readable, and waiting on it would spin.
    if (state->failing)
      co_await sleep_until(state->pause, support::Clock::now() + std::chrono::milliseconds(50));
    else
      co_await wait_for(state->readiness, Stream::wait_read);
    state->accept_waiting(batch);
  }
}

}  // namespace gatord::transport
