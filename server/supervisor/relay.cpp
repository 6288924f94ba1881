#include "server/supervisor/relay.hpp"

#include <future>
#include <utility>
#include <vector>

#include <boost/asio/post.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/asio/write.hpp>

#include "gatord/protocol/annotate/messages.hpp"

namespace gatord::supervisor {

using sockets::Address;
using sockets::Socket;

struct Relay::Connection {
  Socket guest;
  Socket server;
};

Relay::Relay(net::Guests& guests, const std::string& private_socket, std::function<void()> on_idle)
    : on_idle_(std::move(on_idle)) {
  const std::string name = private_socket.substr(1);
  listeners_.open_fixed(io_, guests,
                        carriers(Address(private_socket), Address::unpadded(name),
                                 Address::unpadded(name + protocol::annotate::parent_suffix)));
  thread_ = std::thread([this] { io_.run(); });
}

Relay::Relay(net::Guests& guests, const std::string& address, const std::vector<std::string>& annotation_ports,
             std::function<void()> on_idle)
    : on_idle_(std::move(on_idle)) {
  const auto handlers = carriers(Address(address), Address(annotation_ports.at(0)), Address(annotation_ports.at(1)));
  listeners_.open(io_, {.private_sockets = true}, handlers);
  listeners_.open_fixed(io_, guests, handlers);
  thread_ = std::thread([this] { io_.run(); });
}

net::Listeners::Handlers Relay::carriers(const Address& pipe, const Address& data, const Address& parent) {
  const auto to = [this](const Address& address) {
    return [this, target = sockets::resolve(address).front()](Socket guest, const std::string& /*peer*/) {
      carry(std::move(guest), target);
    };
  };
  return {to(pipe), to(data), to(parent)};
}

Relay::~Relay() {
  io_.stop();
  thread_.join();
}

void Relay::carry(Socket guest, const sockets::Endpoint& target) {
  const auto connection = std::make_shared<Connection>(Connection{std::move(guest), Socket(io_)});
  sockets::ErrorCode error;
  connection->server.connect(target, error);
  if (error) {
    has_dropped_one_ = true;
    return;
  }
  sockets::prepare(connection->server, target);
  open_directions_ += 2;
  sockets::spawn(io_, forward(connection, connection->guest, connection->server));
  sockets::spawn(io_, forward(connection, connection->server, connection->guest));
}

sockets::Task Relay::forward([[maybe_unused]] std::shared_ptr<Connection> connection, Socket& from, Socket& to) {
  std::vector<char> block(64U << 10);
  while (true) {
    const auto [error, size] = co_await from.async_read_some(sockets::asio::buffer(block), sockets::with_error);
    if (error) break;
    co_await async_write(to, sockets::asio::buffer(block, size), sockets::with_error);
  }
  sockets::ErrorCode ignored;
  to.shutdown(Socket::shutdown_send, ignored);
  --open_directions_;
  if (open_directions_ == 0) on_idle_();
}

void Relay::catch_up() {
  const auto accept = [this] {
    for (auto* listeners : {&listeners_.of_pipe, &listeners_.of_annotations}) {
      for (sockets::Listener& listener : *listeners) listener.accept_waiting(sockets::Listener::batch);
    }
  };
  post(io_, sockets::asio::use_future(accept)).get();
}

bool Relay::is_busy() {
  catch_up();
  return open_directions_ > 0;
}

}  // namespace gatord::supervisor
