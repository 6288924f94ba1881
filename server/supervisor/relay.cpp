#include "server/supervisor/relay.hpp"

#include <future>
#include <utility>
#include <vector>

#include <boost/asio/post.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/asio/write.hpp>

#include "gatord/protocol/annotate/messages.hpp"

namespace gatord::supervisor {
namespace {

using sockets::Address;
using sockets::Socket;
using sockets::with_error;

struct Passage {
  Socket guest;
  Socket server;
  std::shared_ptr<int> in_use;
};

/// Until the end of `from`, which it passes on too.
sockets::Task pump(std::shared_ptr<Passage> passage, Socket Passage::*from, Socket Passage::*to) {
  std::vector<char> block(64U << 10);
  while (true) {
    const auto [error, size] = co_await ((*passage).*from).async_read_some(sockets::asio::buffer(block), with_error);
    if (error) break;
    co_await async_write((*passage).*to, sockets::asio::buffer(block, size), with_error);
  }
  sockets::ErrorCode ignored;
  ((*passage).*to).shutdown(Socket::shutdown_send, ignored);
}

}  // namespace

Relay::Relay(net::Guests& guests, const std::string& private_socket) {
  const auto to = [this](const Address& target) {
    return [this, target](Socket guest, const std::string& /*peer*/) { carry(std::move(guest), target); };
  };
  const std::string name = private_socket.substr(1);
  listeners_.open_fixed(io_, guests,
                        {to(Address(private_socket)), to(Address::unpadded(name)),
                         to(Address::unpadded(name + protocol::annotate::parent_suffix))});
  thread_ = std::thread([this] { io_.run(); });
}

Relay::~Relay() {
  io_.stop();
  thread_.join();
}

void Relay::carry(Socket guest, const Address& target) {
  const auto passage = std::make_shared<Passage>(Passage{std::move(guest), Socket(io_), in_use_});
  const sockaddr_un local = target.local();
  sockets::ErrorCode error;
  passage->server.connect({&local, target.local_size()}, error);
  if (error) return;
  sockets::spawn(io_, pump(passage, &Passage::guest, &Passage::server));
  sockets::spawn(io_, pump(passage, &Passage::server, &Passage::guest));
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
  return in_use_.use_count() > 1;
}

}  // namespace gatord::supervisor
