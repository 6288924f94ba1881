#include "support/sockets/listener.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>
#include <filesystem>
#include <sstream>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>

#include "support/error.hpp"
#include "support/files/file.hpp"

namespace gatord::sockets {
namespace {

asio::ip::tcp::endpoint as_tcp(const Endpoint& endpoint) {
  asio::ip::tcp::endpoint tcp;
  std::memcpy(tcp.data(), endpoint.data(), endpoint.size());
  return tcp;
}

std::string text_of(const Endpoint& endpoint) { return (std::ostringstream() << as_tcp(endpoint)).str(); }

std::uint64_t inode_at(const std::string& path) {
  struct stat status {};
  ::lstat(path.c_str(), &status);
  return status.st_ino;
}

const char* advice_for_taken(const Address& address) {
  switch (address.kind()) {
    case Address::Kind::tcp:
      return "Stop the program that listens there (`ss -ltp` names it), or choose another port (0 picks a free one)";
    case Address::Kind::abstract:
      return "Stop the server that holds it (`ss -lxp` names it), or choose another name";
    case Address::Kind::path:
      break;
  }
  return "Another server listens there, or the path is not a socket; choose another path";
}

}  // namespace

Listener::Listener(asio::io_context& io, const Address& address, Handlers handlers, bool owner_only)
    : acceptor_(io), pause_(io), handlers_(std::move(handlers)), address_(address.text()) {
  const Endpoint endpoint = resolve(address).front();
  const std::string failure = "cannot listen on " + address_;
  if (is_abandoned(address)) ::unlink(address.name().c_str());
  try {
    acceptor_.open(endpoint.protocol());
    ::fcntl(acceptor_.native_handle(), F_SETFD, FD_CLOEXEC);
    acceptor_.non_blocking(true);
    acceptor_.set_option(Socket::reuse_address(true));
    if (endpoint.protocol().family() == AF_INET6) acceptor_.set_option(asio::ip::v6_only(true));
    // The file takes the socket's mode when it is made, so there is no moment at which others could open it.
    if (owner_only && ::fchmod(acceptor_.native_handle(), S_IRUSR | S_IWUSR) != 0) support::fail_in_system(failure);
    acceptor_.bind(endpoint);
    acceptor_.listen(INT16_MAX);
  } catch (const boost::system::system_error& error) {
    if (error.code() != asio::error::address_in_use) throw support::Error(failure + ": " + error.code().message());
    throw AddressTaken(failure + ": address already in use. " + advice_for_taken(address) + '.');
  }
  if (address.kind() == Address::Kind::path) {
    path_ = address.name();
    inode_ = inode_at(path_);
  }
  if (address.kind() == Address::Kind::tcp) address_ = text_of(acceptor_.local_endpoint());
  await_connections();
}

Listener::~Listener() { close(); }

void Listener::close() {
  if (!acceptor_.is_open()) return;
  // A successor can have put its own socket there.
  if (!path_.empty() && inode_at(path_) == inode_) ::unlink(path_.c_str());
  ErrorCode ignored;
  acceptor_.close(ignored);
}

void Listener::close_when_empty() {
  closing_ = true;
  accept_waiting(batch);
}

void Listener::accept_waiting(std::size_t most) {
  for (; most > 0 && acceptor_.is_open(); --most) {
    Endpoint peer;
    ErrorCode error;
    Socket socket = acceptor_.accept(peer, error);
    const bool was_failing =
        std::exchange(failing_, error && error != asio::error::would_block && error != asio::error::connection_aborted);
    if (failing_ && !was_failing && handlers_.on_error) handlers_.on_error(error);
    if (error) break;
    prepare(socket, peer);
    handlers_.on_connection(std::move(socket), peer.protocol().family() == AF_UNIX ? address_ : text_of(peer));
  }
  if (closing_ && !has_waiting()) close();
}

bool Listener::has_waiting() {
  pollfd backlog{acceptor_.native_handle(), POLLIN, 0};
  return ::poll(&backlog, 1, 0) > 0;
}

void Listener::narrow_tcp_buffers() {
  if (acceptor_.local_endpoint().protocol().family() == AF_UNIX) return;
  acceptor_.set_option(Socket::receive_buffer_size(8192));
  // The sender's buffer is sized in segments.
  constexpr int segment_size = 536;
  ::setsockopt(acceptor_.native_handle(), IPPROTO_TCP, TCP_MAXSEG, &segment_size, sizeof segment_size);
}

void Listener::await_connections() {
  if (!acceptor_.is_open()) return;
  auto resume = [alive = std::weak_ptr(alive_)](ErrorCode /*cancelled*/) {
    if (const auto self = alive.lock()) {
      (*self)->accept_waiting(batch);
      (*self)->await_connections();
    }
  };
  if (!failing_) return acceptor_.async_wait(Socket::wait_read, std::move(resume));
  // With no descriptors left the listener stays readable, and waiting on it would spin.
  pause_.expires_after(std::chrono::milliseconds(50));
  pause_.async_wait(std::move(resume));
}

bool is_loopback_ip(const std::string& digits) {
  ErrorCode error;
  const asio::ip::address ip = asio::ip::make_address(digits, error);
  if (!error && ip.is_v6() && ip.to_v6().is_v4_mapped())
    return make_address_v4(asio::ip::v4_mapped, ip.to_v6()).is_loopback();
  return !error && ip.is_loopback();
}

bool has_loopback_peer(const Socket& socket) {
  ErrorCode error;
  const Endpoint peer = socket.remote_endpoint(error);
  return !error && peer.protocol().family() != AF_UNIX && as_tcp(peer).address().is_loopback();
}

std::string with_numeric_host(const Address& address) {
  return address.kind() == Address::Kind::tcp ? text_of(resolve(address).front()) : address.text();
}

std::string own_host(const Socket& socket) {
  ErrorCode error;
  const Endpoint own = socket.local_endpoint(error);
  if (error || own.protocol().family() == AF_UNIX) return {};
  const std::string text = text_of(own);
  return text.substr(0, text.rfind(':'));
}

bool resolves_to_loopback(const Address& address) {
  return is_loopback_ip(as_tcp(resolve(address).front()).address().to_string());
}

bool is_abandoned(const Address& address) {
  std::error_code ignored;
  if (address.kind() != Address::Kind::path || !is_socket(std::filesystem::symlink_status(address.name(), ignored)))
    return false;
  // A datagram socket learns whether anyone holds the file, without leaving that server a connection to deal with.
  const Endpoint endpoint = resolve(address).front();
  const support::Descriptor probe(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return ::connect(probe.get(), endpoint.data(), static_cast<socklen_t>(endpoint.size())) != 0 && errno == ECONNREFUSED;
}

}  // namespace gatord::sockets
