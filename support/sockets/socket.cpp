#include "support/sockets/socket.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <tuple>
#include <vector>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "support/error.hpp"

namespace gatord::sockets {
namespace {

using asio::ip::tcp;
using support::Clock;

std::vector<Endpoint> endpoints_of(const Address& address, const tcp::resolver::results_type& found, ErrorCode error) {
  if (address.kind() != Address::Kind::tcp) {
    const sockaddr_un local = address.local();
    return {Endpoint(&local, address.local_size())};
  }
  if (error) throw support::Error("cannot resolve " + address.text() + ": " + error.message());
  std::vector<Endpoint> endpoints;
  for (const auto& entry : found) endpoints.emplace_back(entry.endpoint());
  std::ranges::stable_sort(endpoints, {}, [](const Endpoint& endpoint) { return endpoint.protocol().family(); });
  return endpoints;
}

}  // namespace

void spawn(asio::io_context& io, Task task) {
  asio::co_spawn(io, std::move(task), [](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
  });
}

Task sleep_until(Timer& timer, Clock::time_point time) {
  timer.expires_at(time);
  co_await timer.async_wait(with_error);
}

std::vector<Endpoint> resolve(const Address& address) {
  if (address.kind() != Address::Kind::tcp) return endpoints_of(address, {}, {});
  asio::io_context io;
  ErrorCode error;
  const auto found = tcp::resolver(io).resolve(address.name(), address.port(), tcp::resolver::numeric_service, error);
  return endpoints_of(address, found, error);
}

Task connect(Socket& socket, Address address, support::Duration timeout) {
  const auto deadline = Clock::now() + timeout;
  ErrorCode error;
  tcp::resolver resolver(socket.get_executor());
  tcp::resolver::results_type found;
  if (address.kind() == Address::Kind::tcp)
    std::tie(error, found) =
        co_await resolver.async_resolve(address.name(), address.port(), tcp::resolver::numeric_service, with_error);

  Timer timer(socket.get_executor());
  for (const Endpoint& endpoint : endpoints_of(address, found, error)) {
    // A Unix socket whose backlog is full refuses at once, where TCP waits.
    for (error = asio::error::no_buffer_space; error == asio::error::no_buffer_space && Clock::now() < deadline;) {
      // The handler can be queued already when this task ends.
      const auto connecting = std::make_shared<Socket*>(&socket);
      timer.expires_at(deadline);
      timer.async_wait([weak = std::weak_ptr(connecting)](ErrorCode cancelled) {
        if (const auto target = weak.lock(); target && !cancelled) (*target)->cancel(cancelled);
      });
      std::tie(error) = co_await socket.async_connect(endpoint, with_error);
      // Asio 1.81 takes that refusal for a connection under way, and then reports success.
      if (!error && address.kind() != Address::Kind::tcp) socket.remote_endpoint(error);
      if (error == asio::error::not_connected) error = asio::error::no_buffer_space;
      if (!error) co_return prepare(socket, endpoint);
      socket.close();
      if (error == asio::error::no_buffer_space)
        co_await sleep_until(timer, Clock::now() + std::chrono::milliseconds(1));
    }
  }
  if (Clock::now() >= deadline) error = asio::error::timed_out;
  throw support::Error("cannot connect to " + address.text() + ": " + error.message());
}

Socket connect(asio::io_context& io, const Address& address, support::Duration timeout) {
  Socket socket(io);
  spawn(io, connect(socket, address, timeout));
  io.run();
  io.restart();
  return socket;
}

void prepare(Socket& socket, const Endpoint& peer) {
  ::fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
  socket.non_blocking(true);
  if (peer.protocol().family() != AF_UNIX) socket.set_option(tcp::no_delay(true));
}

std::uint32_t peer_process(int descriptor) {
  ucred peer{};
  socklen_t size = sizeof peer;
  ::getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return static_cast<std::uint32_t>(peer.pid);
}

void detect_vanished_peer(Socket& socket, support::Duration silence) {
  constexpr int probes = 3;
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(silence).count();
  const auto interval = static_cast<int>(std::clamp<std::int64_t>(seconds / (probes + 1), 1, INT16_MAX));
  socket.set_option(Socket::keep_alive(true));
  // Asio has no names for these, and a Unix socket refuses them.
  for (const auto& [name, value] :
       {std::pair(TCP_KEEPIDLE, interval), {TCP_KEEPINTVL, interval}, {TCP_KEEPCNT, probes}})
    ::setsockopt(socket.native_handle(), IPPROTO_TCP, name, &value, sizeof value);
}

}  // namespace gatord::sockets
