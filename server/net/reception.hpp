#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "server/live/origin.hpp"
#include "server/net/commons.hpp"
#include "server/net/listeners.hpp"
#include "server/net/roster.hpp"

namespace gatord::net {

/// Opens one set of listeners, gives their connections to its roster, and closes them at the end. The server has one of
/// its own, and one for each part of a session. It belongs to the reader's thread, which never waits for another and
/// does nothing that takes long.
class Reception {
 public:
  struct Setup {
    Listeners::Wanted wanted;
    Guests* guests = nullptr;
    /// A server that is stopping can still have the sockets for annotations. They are then taken once they are free.
    bool has_predecessor = false;
  };
  /// Throws for an address that cannot be had.
  Reception(Commons& commons, const std::shared_ptr<live::Origin>& origin, const Setup& setup);

  [[nodiscard]] const session::Addresses& addresses() const { return listeners_.addresses; }
  [[nodiscard]] Roster& roster() { return roster_; }
  /// Whether it no longer accepts, and every peer has gone.
  [[nodiscard]] bool has_no_peers() const { return has_no_peers_; }
  /// Whether the last `accept_waiting` had to leave connections for good.
  [[nodiscard]] bool has_backlog() const { return has_backlog_; }
  [[nodiscard]] bool is_stopping() const { return phase_ >= Phase::stopping; }

  /// Accepts a batch of the connections that wait. True if another call would accept more.
  bool accept_waiting();
  void stop_accepting();
  /// Calls `on_stopped` once every connection has drained, and every agent is recorded and judged. A handler that is
  /// posted after that may destroy this.
  void stop(ingest::Ending cause, std::function<void()> on_stopped);

 private:
  enum class Phase : std::uint8_t { accepting, closing, stopping, stopped };

  [[nodiscard]] Listeners::Handlers handlers();
  /// Null if it has gone to a session of another server.
  Roster* roster_for(sockets::Socket& socket, const std::string& peer);
  void open_annotations_when_free(const Listeners::Wanted& wanted);
  void close_listeners();
  void accept_last();
  void finish_if_empty();

  Commons& commons_;
  Listeners listeners_;
  Roster roster_;
  sockets::Timer retry_;
  Phase phase_ = Phase::accepting;
  std::uint64_t last_rounds_ = 0;
  std::function<void()> on_stopped_;
  bool has_no_peers_ = false;
  bool has_backlog_ = false;
};

}  // namespace gatord::net
