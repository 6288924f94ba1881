#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "server/live/context.hpp"
#include "server/net/listeners.hpp"
#include "server/net/roster.hpp"

namespace gatord::net {

/// Opens a server's listeners, gives their connections to the roster, and closes them when the server stops. After
/// construction it belongs to the reader's thread, which never waits for another and does nothing that takes long.
class Reader {
 public:
  /// `guests` may be null.
  Reader(live::Context& context, ReceiveMemory& memory, Guests* guests);

  // Any thread may call these three.
  [[nodiscard]] const Addresses& addresses() const { return listeners_.addresses; }
  /// Whether it no longer accepts, and every peer has gone.
  [[nodiscard]] bool has_no_peers() const { return has_no_peers_; }
  /// Whether the last `accept_waiting` had to leave connections for good.
  [[nodiscard]] bool has_backlog() const { return has_backlog_; }

  [[nodiscard]] Roster& roster() { return roster_; }
  /// Accepts a batch of the connections that wait. True if another call would accept more.
  bool accept_waiting();
  void stop_accepting();
  /// Calls `on_stopped` once every connection has drained, and every agent is recorded and judged.
  void stop(ingest::Ending cause, std::function<void()> on_stopped);

 private:
  enum class Phase : std::uint8_t { accepting, closing, stopping, stopped };

  void close_listeners();
  void accept_last();
  void finish_if_empty();

  live::Context& context_;
  Listeners listeners_;
  Roster roster_;
  Phase phase_ = Phase::accepting;
  std::uint64_t last_rounds_ = 0;
  std::function<void()> on_stopped_;
  std::atomic<bool> has_no_peers_ = false;
  std::atomic<bool> has_backlog_ = false;
};

}  // namespace gatord::net
