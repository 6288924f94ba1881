#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <boost/asio/executor_work_guard.hpp>

#include "gatord/mock/mock_server.hpp"
#include "gatord/mock/snapshot.hpp"
#include "server/ingest/pipe/reader.hpp"
#include "server/net/connection.hpp"
#include "server/net/departed_peers.hpp"
#include "server/net/monitor.hpp"
#include "server/net/session.hpp"
#include "support/files/read_buffer.hpp"
#include "support/sockets/listener.hpp"
#include "support/sockets/socket.hpp"

namespace gatord::net {

/// The listeners and connections of one server. After construction it belongs to the thread that runs `io()`.
class Hub {
 public:
  Hub(mock::Options options, Monitor* monitor);

  sockets::asio::io_context& io() { return io_; }
  [[nodiscard]] const SessionContext& context() const { return context_; }
  [[nodiscard]] const std::vector<std::string>& addresses() const { return addresses_; }

  /// Makes `io().run()` return once every connection has drained and every recording is complete.
  void stop();

  mock::Snapshot snapshot();

  /// The one agent; or all that are connected, and failing that the one that left last.
  std::vector<std::shared_ptr<const mock::Agent>> agents_to_judge(std::optional<mock::AgentId> id);

  /// The one agent or all, as far as they are connected.
  std::vector<std::shared_ptr<Connection>> connections(std::optional<mock::AgentId> id);

  // For connections:
  std::span<std::uint8_t> read_buffer() { return read_buffer_->bytes; }
  void count_bytes(std::size_t size) { bytes_ += size; }
  void admit(Connection& connection);
  void reject(Connection& connection, const std::string& reason);
  void await_recording(std::shared_ptr<Connection> connection, ingest::PipeReader::Ending ending,
                       sockets::Socket socket);

 private:
  void accept(sockets::Socket socket, std::string peer);
  void depart(Connection& connection);
  void accept_last();
  void finish_if_idle();

  // First, so that it outlives the recorder, whose thread posts to it.
  sockets::asio::io_context io_{1};
  sockets::asio::executor_work_guard<sockets::asio::io_context::executor_type> work_;
  std::atomic<std::uint64_t> failed_recordings_ = 0;
  SessionContext context_;
  DepartedPeers departed_;
  std::unique_ptr<support::ReadBuffer> read_buffer_ = std::make_unique_for_overwrite<support::ReadBuffer>();
  std::list<sockets::Listener> listeners_;
  std::vector<std::string> addresses_;

  /// Peers before their handshake, oldest first.
  std::list<std::shared_ptr<Connection>> pending_;
  std::map<const Connection*, decltype(pending_)::iterator> pending_positions_;
  std::map<mock::AgentId, std::shared_ptr<Connection>> agents_;
  mock::AgentId last_id_ = 0;
  std::uint64_t bytes_ = 0;
  bool stopping_ = false;
  std::uint64_t last_rounds_ = 0;
};

}  // namespace gatord::net
