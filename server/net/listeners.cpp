#include "server/net/listeners.hpp"

#include <unistd.h>

#include <random>
#include <utility>

#include <fmt/format.h>

#include "gatord/mock/mock_server.hpp"
#include "gatord/protocol/annotate/messages.hpp"
#include "server/net/handover.hpp"

namespace gatord::net {
namespace {

namespace annotate = protocol::annotate;
using sockets::Address;
using sockets::Listener;

Listeners::Handlers only_for(Guests& guests, Listeners::Handlers handlers) {
  for (auto* handler : {&handlers.on_pipe_agent, &handlers.on_annotating_thread, &handlers.on_annotating_process}) {
    *handler = [&guests, admit = *handler](sockets::Socket socket, std::string peer) {
      if (guests.is_invited(sockets::peer_process(socket.native_handle())))
        admit(std::move(socket), std::move(peer));
      else if (!hand_to_its_session(socket, peer))
        guests.turn_away(support::Descriptor(socket.release()));
    };
  }
  return handlers;
}

/// Both or neither. A client captures as soon as its parent connection is made, so the data socket comes first.
std::list<Listener> open_pair(sockets::asio::io_context& io, const Address& data, const Address& parent,
                              const Listeners::Handlers& handlers) {
  std::list<Listener> pair;
  pair.emplace_back(io, data, Listener::Handlers{handlers.on_annotating_thread, handlers.on_error});
  pair.emplace_back(io, parent, Listener::Handlers{handlers.on_annotating_process, handlers.on_error});
  return pair;
}

}  // namespace

bool is_fixed_socket(const std::string& address) {
  static const std::string data = std::string("@") + annotate::data_socket;
  return address == mock::armnn_address || address == data || address == data + annotate::parent_suffix;
}

std::string Listeners::open_for_pipe(sockets::asio::io_context& io, const std::string& address,
                                     const Handlers& handlers) {
  return of_pipe.emplace_back(io, Address(address), Listener::Handlers{handlers.on_pipe_agent, handlers.on_error})
      .address();
}

void Listeners::open_for_annotations(sockets::asio::io_context& io, const std::string& name, const Handlers& handlers) {
  const Address parent = Address::unpadded(name + annotate::parent_suffix);
  of_annotations.splice(of_annotations.end(), open_pair(io, Address::unpadded(name), parent, handlers));
}

void Listeners::open_annotations(sockets::asio::io_context& io, const Wanted& wanted, const Handlers& handlers) {
  std::list<Listener> ports;
  if (const auto& wanted_ports = wanted.annotation_ports; !wanted_ports.empty())
    ports = open_pair(io, Address(wanted_ports.front()), Address(wanted_ports.back()), handlers);
  if (!wanted.annotations_name.empty()) open_for_annotations(io, wanted.annotations_name, handlers);
  for (const Listener& port : ports) addresses.annotation_ports.push_back(port.address());
  of_annotations.splice(of_annotations.end(), ports);
}

void Listeners::open(sockets::asio::io_context& io, const Wanted& wanted, const Handlers& handlers) {
  for (const std::string& address : wanted.listen) addresses.of_agents.push_back(open_for_pipe(io, address, handlers));
  if (!wanted.private_sockets) return;
  std::random_device random;
  const std::string name = fmt::format("gatord-{}-{:08x}{:08x}", ::getpid(), random(), random());
  addresses.private_socket = open_for_pipe(io, '@' + name, handlers);
  open_for_annotations(io, name, handlers);
}

void Listeners::open_for_handovers(sockets::asio::io_context& io, const Handlers& handlers) {
  const auto admit = [handlers](sockets::Socket socket, const std::string& fixed_socket) {
    if (!is_fixed_socket(fixed_socket)) return;
    if (fixed_socket == mock::armnn_address)
      handlers.on_pipe_agent(std::move(socket), fixed_socket);
    else if (fixed_socket.ends_with(annotate::parent_suffix))
      handlers.on_annotating_process(std::move(socket), fixed_socket);
    else
      handlers.on_annotating_thread(std::move(socket), fixed_socket);
  };
  of_handovers.emplace(io, handover_address(addresses.private_socket), admit);
}

void Listeners::open_fixed(sockets::asio::io_context& io, Guests& guests, const Handlers& handlers) {
  const Handlers screened = only_for(guests, handlers);
  try {
    if (guests.wanted.of_armnn) addresses.of_agents.push_back(open_for_pipe(io, mock::armnn_address, screened));
  } catch (const sockets::AddressTaken&) {
    addresses.taken.emplace_back(mock::armnn_address);
  }
  try {
    if (guests.wanted.of_annotations) open_for_annotations(io, annotate::data_socket, screened);
  } catch (const sockets::AddressTaken&) {
    addresses.taken.push_back(std::string("@") + annotate::data_socket);
  }
}

}  // namespace gatord::net
