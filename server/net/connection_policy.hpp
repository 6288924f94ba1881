#pragma once

// When a connection reads, and how it ends:
//
//   handshake -> streaming <-> stalled
//       |            |            |
//       +-------> draining <------+
//                    |
//                 cutting         for a peer that keeps sending: only its last packet is still wanted
//
// It has no socket and no clock: it is told the time and each read's result, and answers with the next action.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "server/ingest/ending.hpp"
#include "server/live/stream.hpp"
#include "server/net/quiet_check.hpp"
#include "support/text/units.hpp"

namespace gatord::net {

class ConnectionPolicy {
 public:
  using Time = support::Clock::time_point;
  enum class Transport : std::uint8_t { local, loopback_tcp, remote_tcp };

  /// At the server's stop, how long a peer that keeps sending is still heard.
  static constexpr support::Duration grace = std::chrono::milliseconds(500);
  /// What a TCP sender that has gone can have left with its own system.
  static constexpr std::uint64_t most_in_transit = 16U << 20;
  static constexpr std::size_t flood_read = 32U << 10;
  /// After a read this large, more can be on its way over TCP, and is awaited for `transit_time`.
  static constexpr std::size_t large_read = 8U << 10;
  static constexpr support::Duration transit_time = std::chrono::milliseconds(50);

  struct Action {
    enum Kind : std::uint8_t {
      wait,         ///< For input, or until `until`.
      acknowledge,  ///< Have TCP acknowledge now, and call `on_acknowledged`.
      read,
      lend,  ///< The agent floods, and its strand may read on by itself. Otherwise the same as `wait`.
      cut,   ///< Tell the stream to take only the rest of its packet, and read.
      time_out,
      close,
    } kind;
    Time until = Time::max();

    bool operator==(const Action&) const = default;
  };

  ConnectionPolicy(Transport transport, Time now, support::Duration handshake_timeout);

  void on_admitted() { handshake_deadline_ = Time::max(); }
  /// Takes the place of a stall that is in force.
  void stall(Time until) { stalled_until_ = until; }
  /// Reads the `waiting` bytes, and at the server's stop for a while what keeps arriving; then closes.
  void drain(ingest::Ending cause, std::size_t waiting, Time now);
  /// The system reports a reset once, to a read or to a write.
  void on_error(int error);

  /// When the stall ends, if one forbids a read now.
  [[nodiscard]] std::optional<Time> stalled_until(Time now) const;
  /// For a read that began at `now`. A size of 0 means that nothing was there.
  Action on_read(std::size_t size, Time now);
  Action on_acknowledged(Time now);
  /// The peer has ended its stream, or the connection broke.
  Action on_end();

  [[nodiscard]] bool is_draining() const { return drain_.has_value(); }
  /// For after `close`.
  [[nodiscard]] live::Ending ending() const;

 private:
  struct Drain {
    ingest::Ending cause;
    Time deadline;
    std::uint64_t bytes_left;
    bool is_cutting = false;
  };
  Action continue_drain(std::size_t size, Time now);

  Transport transport_;
  Time handshake_deadline_;
  Time stalled_until_{};
  Time last_large_read_{};
  QuietCheck quiet_check_;  ///< Only told of TCP within this machine.
  std::optional<Drain> drain_;
  bool has_peer_ended_ = false;
  int broken_by_ = 0;
};

}  // namespace gatord::net
