// Arm NN's socket leads to the server that GATORD_ADDRESS names, and never fails.

#include <dlfcn.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/un.h>

#include <cstdlib>
#include <utility>

#include "client-sim/preload/original.hpp"
#include "client-sim/preload/session.hpp"
#include "gatord/protocol/packet.hpp"
#include "protocol/preload/contract.hpp"

namespace gatord::preload {
namespace {

SessionPointer session_of_socket(int socket) {
  return find_session([socket](const Session& session) { return session.link.descriptor() == socket; });
}

bool is_armnn_address(const sockaddr* address, socklen_t size) {
  if (size != sizeof(sockaddr_un) || address->sa_family != AF_UNIX) return false;
  const char* name = reinterpret_cast<const sockaddr_un*>(address)->sun_path;
  return name[0] == '\0' && name + 1 == std::string_view(protocol::armnn_address + 1);
}

int connect_to_server(Session& session, int socket) {
  const char* address = std::getenv(address_variable);
  try {
    session.link.connect(address != nullptr && *address != '\0' ? address : protocol::armnn_address, socket);
    return 0;
  } catch (const std::runtime_error& error) {
    log_fault(error.what());
    errno = ECONNREFUSED;
    return -1;
  }
}

void follow_handshake(Session& session, protocol::Bytes packet) {
  using protocol::PacketKind;
  const PacketKind kind = protocol::Header{protocol::load<std::uint32_t>(packet.data(), protocol::native_order)}.kind();
  if (kind == PacketKind::metadata && !session.introduced.exchange(true)) log_attached();
  if (kind == PacketKind::timeline_messages) session.described = true;
  if (kind == PacketKind::periodic_selection) ++session.echoes;
}

}  // namespace

GATORD_HOOK(GATORD_WRITE_SOCKET, long, write_socket, int socket, const void* data, std::size_t size) {
  const SessionPointer session = session_of_socket(socket);
  if (!session || size < protocol::header_size) return original_write_socket(socket, data, size);
  const protocol::Bytes packet(static_cast<const std::uint8_t*>(data), size);
  follow_handshake(*session, packet);
  session->link.send(packet);
  return static_cast<long>(size);
}

// Arm NN reads at once if a header has come. With no bytes to see, it polls first.
GATORD_HOOK(GATORD_CONTROL_SOCKET, int, control_socket, int socket, unsigned long request, void* result) {
  if (request != FIONREAD || !session_of_socket(socket)) return original_control_socket(socket, request, result);
  *static_cast<int*>(result) = 0;
  return 0;
}

GATORD_HOOK(GATORD_POLL_SOCKET, int, poll_socket, pollfd* entry, nfds_t count, int timeout_ms) {
  const SessionPointer session = count == 1 ? session_of_socket(entry->fd) : nullptr;
  if (!session) return original_poll_socket(entry, count, timeout_ms);
  commanded_session = session.get();
  // In short steps, since a runtime that stops would otherwise wait out the whole timeout of a second.
  constexpr std::chrono::milliseconds step(10);
  const auto deadline = Clock::now() + std::chrono::milliseconds(timeout_ms);
  bool ready = false;
  do {
    ready = session->link.await_packet(step);
  } while (!ready && stopping_runtimes == 0 && Clock::now() < deadline);
  entry->revents = ready ? POLLIN : 0;
  return ready ? 1 : 0;
}

GATORD_HOOK(GATORD_READ_SOCKET, long, read_socket, int socket, void* data, std::size_t size) {
  const SessionPointer session = session_of_socket(socket);
  if (!session) return original_read_socket(socket, data, size);
  return static_cast<long>(session->link.read({static_cast<std::uint8_t*>(data), size}));
}

GATORD_HOOK(GATORD_CLOSE_SOCKET, int, close_socket, int socket) {
  if (const SessionPointer session = session_of_socket(socket)) {
    session->finish();
    // With a command unread, closing alone would reset the connection, and the server could not trust its data.
    if (!session->inherited()) ::shutdown(socket, SHUT_WR);
    remove_session(*session);
  }
  return original_close_socket(socket);
}

[[gnu::visibility("default")]] int connect_socket(int socket, const sockaddr* address,
                                                  socklen_t size) __asm__("connect");
int connect_socket(int socket, const sockaddr* address, socklen_t size) {
  if (creating_session != nullptr && is_armnn_address(address, size)) {
    // Taken first, because the link's own call of connect comes here too.
    return connect_to_server(*std::exchange(creating_session, nullptr), socket);
  }
  static const auto next = reinterpret_cast<decltype(&connect_socket)>(::dlsym(RTLD_NEXT, "connect"));
  return next(socket, address, size);
}

}  // namespace gatord::preload
