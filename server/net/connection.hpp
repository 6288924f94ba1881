#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "gatord/protocol/bytes.hpp"
#include "server/ingest/pipe/reader.hpp"
#include "server/net/session.hpp"
#include "server/script/runner.hpp"
#include "support/sockets/socket.hpp"
#include "support/text/units.hpp"

namespace gatord::net {

class Hub;

/// Moves bytes between one socket and its session. It lives on the server's I/O thread.
///
/// It has no read buffer: it waits until the socket is readable and then borrows the hub's, so an idle agent is cheap.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  static constexpr std::size_t max_unsent_bytes = 1U << 20;

  Connection(Hub& hub, sockets::Socket socket, std::string peer, bool keep_history);

  void start();
  void apply(script::Actions actions);

  /// Reads what has arrived, and for at most `grace` what keeps arriving; then closes.
  void drain_and_close(support::Duration grace);
  /// For a peer that is not yet an agent.
  void reject(const std::string& reason);
  /// The same, unless it turns out to have become one.
  void evict(const std::string& reason);

  Session& session() { return session_; }
  [[nodiscard]] bool open() const { return socket_.is_open(); }

 private:
  enum class Read : std::uint8_t { some, nothing, end };

  static sockets::Task read_loop(std::shared_ptr<Connection> self);
  static sockets::Task timer_loop(std::shared_ptr<Connection> self);

  Read read_once();
  void advance();
  void queue(const protocol::Buffer& packet);
  void write_queued();
  void end(ingest::PipeReader::Ending ending);
  void close();

  Hub& hub_;
  Session session_;
  sockets::Socket socket_;
  sockets::Timer timer_;
  sockets::Timer pause_;
  script::Time wake_;
  script::Time stalled_until_{};
  std::optional<script::Time> close_by_;
  std::uint64_t bytes_to_drain_ = 0;  ///< The stream's length when closing began.

  protocol::Buffer writing_;
  protocol::Buffer queued_;  ///< Waits for that write to end.
  bool acknowledged_ = false;
};

}  // namespace gatord::net
