#include "tests/bench/sender.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <vector>

#include "support/error.hpp"
#include "support/files/file.hpp"
#include "support/sockets/socket.hpp"

namespace gatord::bench {
namespace {

using support::Descriptor;

protocol::Bytes first_packet(protocol::Bytes bytes) {
  return bytes.first(protocol::header_size + protocol::load<std::uint32_t>(&bytes[4]));
}

/// What an agent sends before it waits for the acknowledgement.
protocol::Bytes greeting_of(const Load& load) {
  return load.annotates ? protocol::Bytes(load.introduction) : first_packet(load.introduction);
}

void send_all(const Descriptor& socket, protocol::Bytes bytes) {
  if (const std::error_code error = support::write_all(socket.get(), protocol::as_text(bytes)))
    support::fail_in_system("cannot send", error);
}

void send_block(const Descriptor& socket, const Load& load) {
  for (protocol::Bytes rest = load.block; !rest.empty();) {
    const protocol::Bytes part = load.one_packet_per_write ? first_packet(rest) : rest;
    send_all(socket, part);
    rest = rest.subspan(part.size());
  }
}

/// Whether anything but the end of the stream came.
bool receive(const Descriptor& socket, int milliseconds) {
  std::array<char, 4096> buffer{};
  pollfd readable{socket.get(), POLLIN, 0};
  if (::poll(&readable, 1, milliseconds) <= 0) return false;
  return ::read(socket.get(), buffer.data(), buffer.size()) > 0;
}

std::vector<Descriptor> connect_agents(const Load& load, std::size_t agents, const sockets::Address& address) {
  boost::asio::io_context io(1);
  std::vector<Descriptor> sockets;
  for (std::size_t i = 0; i < agents; ++i) {
    sockets.emplace_back(sockets::connect(io, address, std::chrono::minutes(10)).release());
    ::fcntl(sockets.back().get(), F_SETFL, 0);
    send_all(sockets.back(), greeting_of(load));
  }
  if (load.annotates) return sockets;
  for (const Descriptor& socket : sockets) {
    if (!receive(socket, 60'000)) throw support::Error("no acknowledgement");
  }
  return sockets;
}

void send_streams(const Load& load, const std::vector<Descriptor>& sockets) {
  for (const Descriptor& socket : sockets) {
    send_all(socket, protocol::Bytes(load.introduction).subspan(greeting_of(load).size()));
    for (std::size_t i = 0; i < load.repeats; ++i) send_block(socket, load);
    ::shutdown(socket.get(), SHUT_WR);
  }
  // A server that never closes costs itself this wait, once.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  for (const Descriptor& socket : sockets) {
    for (bool is_open = true; is_open && std::chrono::steady_clock::now() < deadline;)
      is_open = receive(socket, 10'000);
  }
}

Cost cost_to(const Process* receiver, const std::function<void()>& work) {
  const auto processor_time = [receiver] { return receiver != nullptr ? receiver->processor_time_when_idle() : 0; };
  const double before = processor_time();
  const double wall = cost_of(work).wall;
  return {processor_time() - before, wall};
}

}  // namespace

Delivery deliver(const Load& load, std::size_t agents, const std::string& address, const Process* receiver) {
  const sockets::Address target = load.annotates ? sockets::Address::unpadded(address) : sockets::Address(address);
  std::vector<Descriptor> sockets;
  Delivery delivery;
  delivery.handshake = cost_to(receiver, [&] { sockets = connect_agents(load, agents, target); });
  delivery.stream = cost_to(receiver, [&] { send_streams(load, sockets); });
  return delivery;
}

}  // namespace gatord::bench
