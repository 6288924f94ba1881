#include "support/sockets/handover.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <utility>

#include "support/error.hpp"
#include "support/files/file.hpp"

namespace gatord::sockets {
namespace {

/// A datagram with the peer's name, and one descriptor.
struct HandoverMessage {
  explicit HandoverMessage(std::string& peer) : text{peer.data(), peer.size()} {
    header.msg_iov = &text;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = CMSG_LEN(sizeof(int));  // The system closes any further one.
  }

  iovec text;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

bool hand_over(Socket& socket, const std::string& peer, const std::string& address) {
  std::string text = peer;
  HandoverMessage message(text);
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_len = CMSG_LEN(sizeof(int));
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  const int descriptor = socket.native_handle();
  std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  sockaddr_un target = Address(address).local();
  message.header.msg_name = &target;
  message.header.msg_namelen = sizeof target;

  const support::Descriptor sender(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (::sendmsg(sender.get(), &message.header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0) return false;
  // Closing would leave it in this process's epoll set for as long as the other process has it.
  const support::Descriptor released(socket.release());
  return true;
}

HandoverListener::HandoverListener(asio::io_context& io, const std::string& address, OnConnection on_connection)
    : socket_(io), on_connection_(std::move(on_connection)) {
  const sockaddr_un name = Address(address).local();
  support::Descriptor own(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!own || ::bind(own.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name) != 0)
    support::fail_in_system("cannot listen on " + address);
  socket_.assign({}, own.release());
  await_connections();
}

void HandoverListener::accept_waiting() {
  constexpr int most = 1024;  // More than the system lets wait.
  for (int count = 0; count < most && socket_.is_open(); ++count) {
    std::string peer(sizeof(sockaddr_un), '\0');
    HandoverMessage message(peer);
    const ssize_t size = ::recvmsg(socket_.native_handle(), &message.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size < 0) return;
    const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
    if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) continue;
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
    support::Descriptor received(descriptor);
    Socket connection(socket_.get_executor());
    ErrorCode error;
    connection.assign({AF_UNIX, 0}, descriptor, error);
    if (error) continue;
    received.release();
    connection.non_blocking(true, error);
    peer.resize(static_cast<std::size_t>(size));
    on_connection_(std::move(connection), std::move(peer));
  }
}

void HandoverListener::close() {
  ErrorCode ignored;
  socket_.shutdown(Socket::shutdown_receive, ignored);
  accept_waiting();
  socket_.close(ignored);
}

void HandoverListener::await_connections() {
  if (!socket_.is_open()) return;
  socket_.async_wait(Socket::wait_read, [alive = std::weak_ptr(alive_)](ErrorCode /*cancelled*/) {
    if (const auto self = alive.lock()) {
      (*self)->accept_waiting();
      (*self)->await_connections();
    }
  });
}

}  // namespace gatord::sockets
