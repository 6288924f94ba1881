#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "gatord/protocol/bytes.hpp"
#include "server/ledger/ledger.hpp"
#include "server/net/feed.hpp"
#include "server/net/quiet_check.hpp"
#include "server/script/runner.hpp"
#include "support/sockets/socket.hpp"
#include "support/text/units.hpp"

namespace gatord::net {

class Hub;

/// Moves bytes between one socket and its feed, in turns. A turn reads once, runs the command file, and sends.
///
/// The hub's thread takes only turns that are sure to be short. A connection that floods, is in the middle of a large
/// packet or has a large model takes its turns *away*, on a decoding thread, and comes back when they are short again.
/// While that thread is busy, so do all but the quiet ones. So a quiet agent never waits behind a busy one. Only one
/// turn is under way at a time, and all else happens on the hub's thread.
///
/// A connection has no read buffer: each turn borrows that of its thread, so an idle agent is cheap.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  /// The most that a turn on the hub's thread reads. It holds any packet of Arm NN.
  static constexpr std::size_t short_read = 8U << 10;

  Connection(Hub& hub, sockets::Socket socket, std::shared_ptr<Feed> feed);

  /// Asks for a turn.
  void schedule();
  /// Takes a turn now.
  void step();

  /// Reads what has arrived, and at the server's stop for a while what keeps arriving; then closes.
  void drain_and_close(ingest::Ending cause);
  /// For a peer that is not yet an agent.
  void reject(const std::string& reason);
  /// The same, unless it turns out to have become one.
  void evict(const std::string& reason);

  [[nodiscard]] std::uint32_t peer_process() const { return peer_process_; }
  [[nodiscard]] ledger::Ledger::Ticket ticket() const { return ticket_; }
  void set_ticket(ledger::Ledger::Ticket ticket) { ticket_ = ticket; }
  /// Null once the connection has ended.
  [[nodiscard]] const std::shared_ptr<Feed>& feed() const { return feed_; }

 private:
  struct Turn {
    enum Read : std::uint8_t { nothing, some, more_waits, end } read = nothing;
    std::uint64_t bytes = 0;
    protocol::Buffer output;
    script::Time wake = script::Time::max();
    int error = 0;  ///< At the end, if it was no orderly one.
    bool paused = false;
    bool inside_packet = false;
    bool large_packet = false;
    bool large_model = false;
    support::Duration spent{};
  };

  [[nodiscard]] bool open() const { return away_ || socket_.is_open(); }
  [[nodiscard]] bool is_quiet() const { return last_read_size_ <= 512; }
  /// Needs the feed's lock.
  Turn take_turn(std::span<std::uint8_t> buffer, script::Time now);
  void receive(protocol::Bytes bytes);
  /// Gives the time for the next look.
  script::Time check_quiet(const Turn& turn, script::Time now);
  void go_away();
  Turn work_away();
  void conclude(Turn turn);
  /// Whether a connection that is closing has had all that it can expect.
  bool is_drained(const Turn& turn, script::Time now);
  void wake_when_readable();
  void wake_at(script::Time time);
  void write_queued();
  /// The system reports a reset once, to a read or a write.
  void note_error(int error);
  void end(ingest::Ending cause);

  Hub& hub_;
  std::shared_ptr<Feed> feed_;
  sockets::Socket socket_;
  int descriptor_;  ///< For reading, which any thread may do.
  std::uint32_t peer_process_ = sockets::peer_process(descriptor_);
  sockets::Socket::protocol_type protocol_;
  sockets::Timer timer_;
  script::Time timer_set_for_ = script::Time::max();
  script::Time handshake_by_;
  ledger::Ledger::Ticket ticket_ = 0;
  bool scheduled_ = false;
  bool waits_for_input_ = false;

  bool away_ = false;
  bool wanted_back_ = false;  ///< Something asked for a turn while one was under way.
  Turn last_;                 ///< Its `spent` adds up the turns since the socket was last empty.
  std::uint64_t last_read_size_ = 0;
  bool slow_when_away_ = false;

  std::optional<script::Time> close_by_;
  ingest::Ending close_cause_{};
  std::optional<std::uint64_t> bytes_to_drain_;
  bool expects_bytes_in_transit_ = false;
  script::Time last_large_read_{};
  bool finishes_packet_ = false;  ///< It closes as soon as the current packet is whole.

  std::optional<QuietCheck> quiet_check_;  ///< Only for TCP within this machine.
  int broken_by_ = 0;                      ///< The error that ended a TCP connection.

  protocol::Buffer queued_;
  bool waits_for_room_ = false;
};

}  // namespace gatord::net
