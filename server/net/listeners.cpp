#include "server/net/listeners.hpp"

#include <unistd.h>

#include <random>
#include <utility>

#include <fmt/format.h>

#include "gatord/protocol/annotate/messages.hpp"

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
      else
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

void Listeners::open(sockets::asio::io_context& io, const mock::Options& options, Guests* guests,
                     const Handlers& handlers) {
  const auto for_pipe = [&](const std::string& address, const Handlers& with) {
    return of_pipe.emplace_back(io, Address(address), Listener::Handlers{with.on_pipe_agent, with.on_error}).address();
  };
  const auto for_annotations = [&](const std::string& name, const Handlers& with) {
    of_annotations.splice(of_annotations.end(), open_pair(io, Address::unpadded(name),
                                                          Address::unpadded(name + annotate::parent_suffix), with));
  };

  if (options.listen.empty()) throw support::Error("there is no address to listen on");
  for (const std::string& address : options.listen) addresses.of_agents.push_back(for_pipe(address, handlers));
  if (options.annotations || options.annotations_tcp) for_annotations(options.annotations_name, handlers);
  if (options.annotations_tcp)
    of_annotations.splice(of_annotations.end(),
                          open_pair(io, Address(annotate::data_port), Address(annotate::parent_port), handlers));
  if (options.private_sockets) {
    std::random_device random;
    const std::string name = fmt::format("gatord-{}-{:08x}{:08x}", ::getpid(), random(), random());
    addresses.private_socket = for_pipe('@' + name, handlers);
    for_annotations(name, handlers);
  }
  if (guests == nullptr) return;

  const Handlers screened = only_for(*guests, handlers);
  const auto if_free = [this](const std::string& address, const std::function<void()>& listen) {
    try {
      listen();
    } catch (const sockets::AddressTaken&) {
      addresses.taken.push_back(address);
    }
  };
  if (guests->wanted.of_armnn)
    if_free(mock::armnn_address, [&] { addresses.of_agents.push_back(for_pipe(mock::armnn_address, screened)); });
  if (guests->wanted.of_annotations)
    if_free(std::string("@") + annotate::data_socket, [&] { for_annotations(annotate::data_socket, screened); });
}

}  // namespace gatord::net
