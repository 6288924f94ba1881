// An end that its process has closed is listed for a while as root's, without an inode. Such an end has no user.

#include "support/sockets/peer_user.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>

#include <fmt/format.h>

#include "support/files/file.hpp"

namespace gatord::sockets {
namespace {

/// One end of a connection, in the network's byte order.
struct TcpEnd {
  std::uint8_t family = 0;
  std::uint16_t port = 0;
  std::array<std::uint32_t, 4> address{};
};

TcpEnd end_of(int descriptor, decltype(&::getsockname) ask) {
  sockaddr_in6 v6{};
  socklen_t size = sizeof v6;
  if (ask(descriptor, reinterpret_cast<sockaddr*>(&v6), &size) != 0) return {};
  TcpEnd end{static_cast<std::uint8_t>(v6.sin6_family), v6.sin6_port};
  sockaddr_in v4{};
  std::memcpy(&v4, &v6, sizeof v4);
  if (end.family == AF_INET)
    end.address[0] = v4.sin_addr.s_addr;
  else
    std::memcpy(end.address.data(), &v6.sin6_addr, sizeof v6.sin6_addr);
  return end;
}

/// As /proc/net/tcp has it, or /proc/net/tcp6, where an IPv6 socket can be connected to an IPv4 address.
std::string proc_text(TcpEnd end, bool as_v6) {
  if (!as_v6) return fmt::format("{:08X}:{:04X}", end.address[0], ntohs(end.port));
  if (end.family == AF_INET) end.address = {0, 0, htonl(0xffff), end.address[0]};
  const auto [a, b, c, d] = end.address;
  return fmt::format("{:08X}{:08X}{:08X}{:08X}:{:04X}", a, b, c, d, ntohs(end.port));
}

}  // namespace

std::optional<uid_t> detail::peer_user_by_netlink(int descriptor, bool& is_supported) {
  const TcpEnd own = end_of(descriptor, ::getsockname);
  const TcpEnd peer = end_of(descriptor, ::getpeername);
  struct {
    nlmsghdr header;
    inet_diag_req_v2 query;
  } request{{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST}, {own.family, IPPROTO_TCP}};
  request.query.id = {
      .idiag_sport = peer.port, .idiag_dport = own.port, .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
  std::memcpy(&request.query.id.idiag_src, peer.address.data(), sizeof peer.address);
  std::memcpy(&request.query.id.idiag_dst, own.address.data(), sizeof own.address);
  struct {
    nlmsghdr header;
    inet_diag_msg socket;
  } answer{};
  const support::Descriptor kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  const auto ask = [&] {
    return ::send(kernel.get(), &request, sizeof request, 0) > 0 &&
           ::recv(kernel.get(), &answer, sizeof answer, MSG_DONTWAIT) > 0 &&
           answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
  };
  if (ask()) {
    is_supported = true;
    // Without such a connection, the answer can be a listener on the peer's port.
    const bool is_held = answer.socket.idiag_inode != 0 && answer.socket.id.idiag_dport == own.port;
    return is_held ? std::optional(answer.socket.idiag_uid) : std::nullopt;
  }
  // The error is the same for a peer that has gone and for a kernel that cannot tell. Our own end exists for certain.
  std::swap(request.query.id.idiag_sport, request.query.id.idiag_dport);
  std::swap(request.query.id.idiag_src, request.query.id.idiag_dst);
  is_supported = peer.family == 0 || ask();
  return std::nullopt;
}

std::optional<uid_t> detail::peer_user_by_proc(int descriptor) {
  const TcpEnd own = end_of(descriptor, ::getsockname);
  const TcpEnd peer = end_of(descriptor, ::getpeername);
  for (const bool as_v6 : {false, true}) {
    if (!as_v6 && own.family != AF_INET) continue;
    const std::string ends = fmt::format(": {} {} ", proc_text(peer, as_v6), proc_text(own, as_v6));
    std::ifstream table(as_v6 ? "/proc/net/tcp6" : "/proc/net/tcp");
    for (std::string line; std::getline(table, line);) {
      const std::size_t at = line.find(ends);
      if (at == std::string::npos) continue;
      std::string ignored;
      uid_t user = 0;
      std::uint64_t inode = 0;
      std::istringstream(line.substr(at + ends.size())) >> ignored >> ignored >> ignored >> ignored >> user >>
          ignored >> inode;
      if (inode != 0) return user;
    }
  }
  return std::nullopt;
}

std::optional<uid_t> peer_user(int descriptor) {
  bool is_supported = false;
  const std::optional<uid_t> user = detail::peer_user_by_netlink(descriptor, is_supported);
  return is_supported ? user : detail::peer_user_by_proc(descriptor);
}

}  // namespace gatord::sockets
