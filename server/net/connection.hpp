#pragma once

#include "server/net/session.hpp"
#include "support/sockets/asio.hpp"

namespace gatord::net {

class Hub;

/// Moves bytes between one socket and its session. It lives on the server's I/O thread.
///
/// It has no read buffer: it waits until the socket is readable and then borrows the hub's, so an idle agent is cheap.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  static constexpr std::size_t max_unsent_bytes = 1U << 20;

  Connection(Hub& hub, transport::Listener::Accepted accepted, bool keep_history);

  void start();
  void apply(script::Actions actions);

  /// Reads what has arrived, and for at most `grace` what keeps arriving; then closes.
  void drain_and_close(support::Duration grace);
  /// For a peer that is not yet an agent.
  void reject(const std::string& reason);

  Session& session() { return session_; }
  [[nodiscard]] bool open() const { return stream_.is_open(); }

 private:
  enum class Read : std::uint8_t { some, nothing, end };

  static transport::Task read_loop(std::shared_ptr<Connection> self);
  static transport::Task write_loop(std::shared_ptr<Connection> self);
  static transport::Task timer_loop(std::shared_ptr<Connection> self);

  Read read_once();
  void advance();
  void queue(protocol::Buffer packet);
  void write_queued();
  void end(profile::Profile::Ending ending);
  void close();

  Hub& hub_;
  Session session_;
  transport::Stream stream_;
  transport::Timer timer_;
  transport::Timer pause_;
  script::Time wake_;
  script::Time stalled_until_{};
  std::optional<script::Time> close_by_;
  std::uint64_t bytes_to_drain_ = 0;  ///< The stream's length when closing began.

  std::list<protocol::Buffer> unsent_;
  std::size_t unsent_bytes_ = 0;
  bool writing_ = false;
  bool acknowledged_ = false;
};

}  // namespace gatord::net
