// Arm NN's connection never fails: its packets go through the session's link, and it reads its commands from a socket
// pair that only ever holds a whole one. While the library only watches, Arm NN has the link's socket itself.

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "client-sim/preload/armnn.hpp"
#include "client-sim/preload/session.hpp"
#include "gatord/protocol/packet.hpp"
#include "protocol/preload/contract.hpp"
#include "support/error.hpp"

namespace gatord::preload {
namespace {

/// Stands for arm::pipe::Packet, which Arm NN builds in its caller's memory. It passes over one that is all zeros.
struct Command {
  std::array<std::uint32_t, 4> header{};
  void* body = nullptr;
  ~Command() {}  // NOLINT(modernize-use-equals-default)
};

struct {
  bool (*write)(void*, const std::uint8_t*, std::uint32_t);
  Command (*read)(void*, std::uint32_t);
  void (*close)(void*);
} socket_connection;

void follow_handshake(Session& session, protocol::Bytes packet) {
  using protocol::PacketKind;
  const PacketKind kind = protocol::Header{protocol::load<std::uint32_t>(packet.data(), protocol::native_order)}.kind();
  if (kind == PacketKind::periodic_selection) {
    session.echoed = true;
    if (const protocol::Bytes body = packet.subspan(protocol::header_size); body.size() >= sizeof(std::uint32_t))
      session.capture_period =
          std::chrono::microseconds(protocol::load<std::uint32_t>(body.data(), protocol::native_order));
  }
  if (session.described) return;
  if (kind == PacketKind::metadata && !session.introduced) {
    log_attached(session.changed_options);
    session.introduced = true;
  }
  if (kind == (session.has_timeline ? PacketKind::timeline_messages : PacketKind::directory)) {
    session.marker.start();
    session.described = true;
  }
  session.notify();
}

bool watch_write(Session& session, void* connection, const std::uint8_t* data, std::uint32_t size) {
  const bool is_written = socket_connection.write(connection, data, size);
  if (is_written)
    session.marker.retry();
  else
    session.marker.count_drop();
  return is_written;
}

bool write_packet(void* connection, const std::uint8_t* data, std::uint32_t size) {
  Session* const session = session_with(&Session::connection, connection);
  if (!session || size < protocol::header_size) return socket_connection.write(connection, data, size);
  bool is_written = true;
  if (session->role.has_connection)
    session->link.gather({data, size});
  else
    is_written = watch_write(*session, connection, data, size);
  follow_handshake(*session, {data, size});
  return is_written;
}

void pass_on_command(Session& session, std::chrono::milliseconds timeout) {
  constexpr std::size_t longest_command = 160U << 10;  // It holds a selection of every UID, and fits in the pair.
  // In short steps, since a runtime that is destroyed would otherwise wait out the whole timeout of a second.
  const bool is_brief = session.destroying;
  const std::chrono::milliseconds step(is_brief ? 1 : 10);
  if (is_brief && !session.reads_briefly.exchange(true)) session.notify();
  const auto deadline = Clock::now() + timeout;
  do {
    show_thread_to_clock(session);
    const std::optional<protocol::Buffer> command = session.link.receive(step);
    if (!command || command->size() > longest_command) continue;
    ::send(session.commands.get(), command->data(), command->size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    return;
  } while (!session.destroying && Clock::now() < deadline);
}

Command read_command(void* connection, std::uint32_t timeout_ms) {
  if (Session* const session = session_with(&Session::connection, connection)) {
    note_command_thread(*session);
    exit_if_application_has_ended(*session);
    if (session->role.has_connection) {
      pass_on_command(*session, std::chrono::milliseconds(timeout_ms));
      timeout_ms = 0;
      if (session->armnn_socket.get() < 0 || session->commands.get() < 0) {
        session->link.give_up_on_closed_socket();
        return {};
      }
    }
  }
  return socket_connection.read(connection, timeout_ms);
}

void close_connection(void* connection) {
  const SessionPointer session =
      find_session([connection](const Session& one) { return one.connection == connection; });
  if (!session || session->armnn_socket.get() >= 0) socket_connection.close(connection);
}

std::string server_address(const Session& session) {
  // What Arm NN drops must be whole packets, as on the Unix socket that it is used to.
  const char* address = std::getenv(session.role.has_connection ? address_variable : socket_variable);
  return address != nullptr && *address != '\0' ? address : protocol::armnn_address;
}

void connect_to_pair(Session& session, int socket) {
  std::array<int, 2> pair{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair.data()) != 0)
    support::fail_in_system("cannot make a socket pair");
  ::dup3(pair[0], socket, O_CLOEXEC);
  ::close(pair[0]);
  session.commands.set(pair[1]);
}

}  // namespace

void replace_connection_methods(Armnn& armnn) {
  const std::string type = armnn.profiling_type("SocketProfilingConnection");
  armnn.replace({type, 3, "5CloseEv"}, close_connection, socket_connection.close);
  armnn.replace({type, 4, "11WritePacketEPKhj"}, write_packet, socket_connection.write);
  armnn.replace({type, 5, "10ReadPacketEj"}, read_command, socket_connection.read);
}

int connect_to_server(Session& session, int socket) {
  try {
    session.link.connect(server_address(session));
    if (session.role.has_connection)
      connect_to_pair(session, socket);
    else
      ::dup3(session.link.descriptor(), socket, O_CLOEXEC);
    session.armnn_socket.set(socket);
    return 0;
  } catch (const std::runtime_error& error) {
    session.link.close();
    log_fault(error.what());
    errno = ECONNREFUSED;
    return -1;
  }
}

}  // namespace gatord::preload
