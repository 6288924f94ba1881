#include "support/sockets/socket.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

namespace gatord::transport {
namespace {

using support::Descriptor;

void set_option(int socket, int level, int name, int value) { ::setsockopt(socket, level, name, &value, sizeof value); }

Descriptor open_socket(const Endpoint& endpoint, int flags) {
  return Descriptor(::socket(endpoint.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
}

std::string advice_for_taken(const Address& address) {
  switch (address.kind()) {
    case Address::Kind::tcp:
      return "Stop the program that listens there (`ss -ltp` names it), choose another port (0 picks a free one), or "
             "use `gatord-mock run --isolate`";
    case Address::Kind::abstract:
      return "Stop the server that holds it (`ss -lxp` names it), or give each test a network namespace of its own "
             "with `gatord-mock run --isolate`";
    case Address::Kind::path:
      break;
  }
  return "Another server listens there, or the path is not a socket; choose another path";
}

}  // namespace

Listener::Listener(const Address& address, bool owner_only) : address_(address.text()) {
  Endpoint endpoint = address.resolve().front();
  const std::string failure = "cannot listen on " + address_;
  socket_ = open_socket(endpoint, SOCK_NONBLOCK);
  if (!socket_) support::fail_with_errno(failure);
  if (address.kind() == Address::Kind::tcp) set_option(socket_.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (endpoint.storage.ss_family == AF_INET6) set_option(socket_.get(), IPPROTO_IPV6, IPV6_V6ONLY, 1);
  if (is_abandoned(address)) ::unlink(address.name().c_str());
  // The file takes the socket's mode when it is made, so there is no moment at which others could open it.
  if (owner_only && ::fchmod(socket_.get(), S_IRUSR | S_IWUSR) != 0) support::fail_with_errno(failure);
  if (::bind(socket_.get(), endpoint.get(), endpoint.size) != 0 || ::listen(socket_.get(), INT16_MAX) != 0) {
    if (errno != EADDRINUSE) support::fail_with_errno(failure);
    throw std::runtime_error(fmt::format("{}: address already in use. {}.", failure, advice_for_taken(address)));
  }
  if (address.kind() == Address::Kind::path) path_ = address.name();
  if (address.kind() == Address::Kind::tcp && ::getsockname(socket_.get(), endpoint.get(), &endpoint.size) == 0) {
    address_ = endpoint.text();
  }
}

Listener::~Listener() {
  if (!path_.empty()) ::unlink(path_.c_str());
}

int Listener::duplicate() const {
  const int copy = ::fcntl(socket_.get(), F_DUPFD_CLOEXEC, 0);
  if (copy < 0) support::fail_with_errno("cannot listen on " + address_);
  return copy;
}

Listener::Accepted Listener::accept() const {
  Endpoint peer{.size = sizeof(sockaddr_storage)};
  Descriptor socket(::accept4(socket_.get(), peer.get(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket) return {.error = errno == EAGAIN || errno == ECONNABORTED || errno == EINTR ? 0 : errno};
  if (peer.storage.ss_family == AF_UNIX) return {std::move(socket), address_};
  set_option(socket.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  return {std::move(socket), peer.text()};
}

Descriptor connect(const Address& address, support::Duration timeout) {
  const auto microseconds = std::chrono::duration_cast<std::chrono::microseconds>(timeout).count();
  const timeval limit{microseconds / 1'000'000, microseconds % 1'000'000};
  int error = 0;
  for (const Endpoint& endpoint : address.resolve()) {
    // Blocking, because a Unix socket with a full backlog refuses a connection that cannot wait.
    Descriptor socket = open_socket(endpoint, 0);
    if (socket && ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
        ::connect(socket.get(), endpoint.get(), endpoint.size) == 0) {
      ::fcntl(socket.get(), F_SETFL, O_NONBLOCK);
      if (address.kind() == Address::Kind::tcp) set_option(socket.get(), IPPROTO_TCP, TCP_NODELAY, 1);
      return socket;
    }
    error = errno == EINPROGRESS || errno == EAGAIN ? ETIMEDOUT : errno;
  }
  support::fail_with_errno("cannot connect to " + address.text(), error);
}

bool is_abandoned(const Address& address) {
  struct stat status {};
  if (address.kind() != Address::Kind::path || ::lstat(address.name().c_str(), &status) != 0 ||
      !S_ISSOCK(status.st_mode)) {
    return false;
  }
  // A datagram socket learns whether anyone holds the file, without leaving that server a connection to deal with.
  const Endpoint endpoint = address.resolve().front();
  const Descriptor probe(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return ::connect(probe.get(), endpoint.get(), endpoint.size) != 0 && errno == ECONNREFUSED;
}

void detect_vanished_peer(int socket, support::Duration silence) {
  constexpr int probes = 3;
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(silence).count();
  const auto interval = static_cast<int>(std::clamp<std::int64_t>(seconds / (probes + 1), 1, INT16_MAX));
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, interval);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, interval);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, probes);
}

}  // namespace gatord::transport
