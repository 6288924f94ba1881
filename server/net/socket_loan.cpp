#include "server/net/socket_loan.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>

#include "support/files/read_buffer.hpp"

namespace gatord::net {

SocketLoan::SocketLoan(sockets::Socket& socket)
    : protocol_(socket.local_endpoint().protocol()), descriptor_(socket.release()) {}

protocol::Bytes SocketLoan::receive() {
  constexpr int longest_silence_ms = 1;
  thread_local const auto buffer = std::make_unique_for_overwrite<support::ReadBuffer>();
  pollfd input{descriptor(), POLLIN, 0};
  if (support::Clock::now() >= end_ || ::poll(&input, 1, longest_silence_ms) <= 0 || is_recalled_) return {};
  const ssize_t size = ::recv(descriptor(), buffer->bytes.data(), buffer->bytes.size(), MSG_DONTWAIT);
  if (size >= 0) return protocol::Bytes(buffer->bytes).first(static_cast<std::size_t>(size));
  if (errno != EAGAIN) error_ = errno;
  return {};
}

int SocketLoan::give_back(sockets::Socket& socket) {
  socket.assign(protocol_, descriptor_.release());
  socket.non_blocking(true);
  return error_;
}

}  // namespace gatord::net
