#include "client-sim/preload/server_link.hpp"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <system_error>
#include <thread>
#include <utility>

#include "client-sim/preload/log.hpp"
#include "gatord/protocol/packet.hpp"
#include "support/error.hpp"
#include "support/sockets/address.hpp"

namespace gatord::preload {
namespace {

using namespace std::chrono_literals;

/// The events that came, or 0 at the deadline.
int await_socket(int socket, short events, Clock::time_point deadline) {
  pollfd entry{socket, events, 0};
  do {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (::poll(&entry, 1, static_cast<int>(std::max(left, 0ms).count())) > 0) return entry.revents;
  } while (Clock::now() < deadline);
  return 0;
}

void set_option(int socket, int level, int name, int value) { ::setsockopt(socket, level, name, &value, sizeof value); }

std::uint64_t bytes_unacknowledged(int socket) {
  int count = 0;
  ::ioctl(socket, SIOCOUTQ, &count);
  return static_cast<std::uint64_t>(count);
}

std::uint64_t bytes_acknowledged(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  ::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
  return info.tcpi_bytes_acked;
}

}  // namespace

void ServerLink::connect(const std::string& text) {
  const auto microseconds = std::chrono::duration_cast<std::chrono::microseconds>(timeout_).count();
  const timeval limit{static_cast<time_t>(microseconds / 1'000'000),
                      static_cast<suseconds_t>(microseconds % 1'000'000)};
  std::error_code error;
  const auto reach = [&](const sockaddr* target, socklen_t size) {
    const int socket = ::socket(target->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (socket >= 0 && ::setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
        ::connect(socket, target, size) == 0)
      return socket_.set(socket);
    error = errno == EINPROGRESS ? std::make_error_code(std::errc::timed_out) : support::last_error();
    if (socket >= 0) ::close(socket);
  };
  const sockets::Address address(text);
  over_tcp_ = address.kind() == sockets::Address::Kind::tcp;
  if (over_tcp_) {
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (const int failure = ::getaddrinfo(address.name().c_str(), address.port().c_str(), &hints, &found))
      throw support::Error("cannot resolve " + text + ": " + ::gai_strerror(failure));
    for (const addrinfo* entry = found; entry != nullptr && !was_connected(); entry = entry->ai_next)
      reach(entry->ai_addr, entry->ai_addrlen);
    ::freeaddrinfo(found);
    set_option(descriptor(), IPPROTO_TCP, TCP_NODELAY, 1);
  } else {
    const sockaddr_un local = address.local();
    reach(reinterpret_cast<const sockaddr*>(&local), sizeof local);
  }
  if (!was_connected()) support::fail_in_system("cannot connect to " + text, error);
}

void ServerLink::gather(protocol::Bytes packet) {
  constexpr std::size_t enough = 96U << 10;
  packet_starts_.push_back(gathered_.size());
  gathered_.insert(gathered_.end(), packet.begin(), packet.end());
  if (gathered_.size() >= enough) send_gathered();
}

void ServerLink::send_gathered() {
  const std::size_t sent = send(gathered_);
  // A server that reads on later must not take the stream for whole, so it is made to end inside a packet.
  if (sent < gathered_.size() && !ends_inside_packet_) {
    make_room();
    const bool is_between_packets = std::ranges::binary_search(packet_starts_, sent);
    ends_inside_packet_ = !is_between_packets || offer(protocol::Bytes(gathered_).subspan(sent, 1));
  }
  gathered_.clear();
  packet_starts_.clear();
}

std::size_t ServerLink::send(protocol::Bytes bytes) {
  std::size_t done = 0;
  while (!lost_ && done < bytes.size()) {
    const ssize_t sent = ::send(descriptor(), &bytes[done], bytes.size() - done, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0) {
      done += static_cast<std::size_t>(sent);
    } else if (errno == EBADF) {
      give_up_on_closed_socket();
    } else if (errno != EAGAIN) {
      give_up("the server closed the connection");
    } else if (await_socket(descriptor(), POLLOUT, Clock::now() + timeout_) == 0) {
      give_up_on_slow_server();
    }
  }
  return done;
}

bool ServerLink::offer(protocol::Bytes packet) const {
  return ::send(descriptor(), packet.data(), packet.size(), MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

void ServerLink::make_room() const { set_option(descriptor(), SOL_SOCKET, SO_SNDBUF, INT_MAX); }

// Closing a TCP socket that holds unread commands resets it, which discards what the server has not acknowledged.
void ServerLink::await_delivery() {
  if (!over_tcp_) return;
  // Threads that go on working can keep the socket from ever being empty, so only what it holds now is awaited.
  // In this order, an acknowledgement between the two looks can only make the goal too high.
  const std::uint64_t waiting = bytes_unacknowledged(descriptor());
  std::uint64_t delivered = bytes_acknowledged(descriptor());
  const std::uint64_t goal = delivered + waiting;
  auto deadline = Clock::now() + timeout_;
  while (!lost_ && delivered < goal && bytes_unacknowledged(descriptor()) > 0) {
    if (await_socket(descriptor(), 0, Clock::now() + 1ms) != 0) return give_up("the server closed the connection");
    const std::uint64_t before = std::exchange(delivered, bytes_acknowledged(descriptor()));
    if (delivered > before) deadline = Clock::now() + timeout_;
    if (Clock::now() >= deadline) give_up_on_slow_server();
  }
}

void ServerLink::give_up_on_slow_server() {
  give_up("the server read nothing for " + milliseconds_text(timeout_) + " (GATORD_PRELOAD_TIMEOUT)");
}

void ServerLink::give_up_on_closed_socket() { give_up("the application closed the descriptors of profiling"); }

void ServerLink::give_up(const std::string& reason) {
  if (!lost_.exchange(true)) log_fault(reason + ", so the rest of the profile may be lost");
}

std::size_t ServerLink::bytes_missing() const {
  if (packet_.size() < protocol::header_size) return protocol::header_size - packet_.size();
  return protocol::load<std::uint32_t>(packet_.data() + 4, protocol::native_order) -
         (packet_.size() - protocol::header_size);
}

std::optional<protocol::Buffer> ServerLink::receive(std::chrono::milliseconds timeout) {
  const auto deadline = Clock::now() + timeout;
  // The bytes that have come bound the buffer, whatever length the header claims.
  std::array<std::uint8_t, 4096> part{};
  while (bytes_missing() > 0) {
    if (input_ended_) std::this_thread::sleep_until(deadline);
    if (input_ended_ || await_socket(descriptor(), POLLIN, deadline) == 0) return std::nullopt;
    const ssize_t size = ::recv(descriptor(), part.data(), std::min(part.size(), bytes_missing()), MSG_DONTWAIT);
    if (size > 0) packet_.insert(packet_.end(), part.begin(), part.begin() + size);
    input_ended_ = size == 0 || (size < 0 && errno != EAGAIN);
  }
  return std::exchange(packet_, {});
}

}  // namespace gatord::preload
