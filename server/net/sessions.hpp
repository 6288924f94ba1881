#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "gatord/mock/mock_server.hpp"
#include "server/ingest/ending.hpp"
#include "server/session/session.hpp"
#include "support/error.hpp"
#include "support/files/processes.hpp"
#include "support/sockets/socket.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::net {

struct Commons;
class Reception;

struct UnknownSession : support::Error {
  using Error::Error;
};

/// The server has too many sessions, or is stopping.
struct NoRoomForSession : support::Error {
  using Error::Error;
};

/// Gives a server's sessions their tokens and their addresses, and ends them. A session is in use while it has a peer,
/// a request or a living process of its own. One that has not been in use for too long expires.
class Sessions {
 public:
  using Session = session::Session;
  using PartNumber = session::PartNumber;

  /// A server that is stopping waits for a session until it has not been in use for this long.
  static constexpr std::chrono::seconds idle_time_at_stop{5};

  struct Request {
    mock::SessionOptions options{};
    bool runs_program = false;
    std::uint64_t agents_wanted = 0;
    Session::Annotations annotations = Session::Annotations::none;
    std::string host = "127.0.0.1";  ///< For the ports that it opens by itself.
  };

  /// `own` is the server's.
  Sessions(Commons& commons, Reception& own);

  // Any thread but the reader's may call these.

  /// Throws for a bad address, command file or label.
  std::shared_ptr<Session> open(Request request);
  /// The session is in use while the result lives.
  [[nodiscard]] std::shared_ptr<Session> use(const std::string& token) const;
  [[nodiscard]] std::vector<std::shared_ptr<const Session>> list_open() const;

  struct Failure {
    std::string token;
    mock::Labels labels;
    std::string reason;  ///< The first.
  };
  static constexpr std::size_t most_recent_failures = 64;
  /// These two are of the sessions that had agents, since the last `forget_failures`. The latest comes first.
  [[nodiscard]] std::uint64_t failures() const { return failures_; }
  [[nodiscard]] std::deque<Failure> recent_failures() const;
  void forget_failures();

  /// Opens addresses for one program.
  PartNumber add_program(const Session& session);
  /// See claims.hpp. Gives whether the server can see that process.
  bool claim(const Session& session, PartNumber part, support::ProcessId process);
  /// Whether a peer on a fixed socket has gone unidentified since the part's first claim.
  [[nodiscard]] bool has_missed_a_peer(const Session& session, PartNumber part) const;

  // These two do not wait, and give whether their work is done. They can be repeated.
  /// Closes the part's addresses, and drains its agents.
  bool stop_part(const Session& session, PartNumber part);
  /// Does so for all its parts, and then settles it.
  bool close(const Session& session);

  // These are for the reader's thread.

  /// Those of one session, or of all if the token is empty.
  [[nodiscard]] std::vector<Reception*> receptions(const std::string& token) const;
  void refuse_new() { is_stopping_ = true; }
  struct Use {
    bool by_any = false;
    bool by_run = false;  ///< By `run --server`.
  };
  /// Within `idle_time_at_stop`.
  [[nodiscard]] Use recent_use();
  void close_all(ingest::Ending cause, std::function<void()> on_closed);

 private:
  struct Entry;
  using EntryPointer = std::shared_ptr<Entry>;

  /// Throws if it is closed.
  [[nodiscard]] EntryPointer open_entry(const Session& session) const;
  PartNumber add_part(Entry& entry, std::vector<std::string> listen, bool runs_program);
  [[nodiscard]] bool was_in_use(Entry& entry, support::Duration within) const;
  void sweep_later();
  void begin_stop(const EntryPointer& entry, PartNumber part, ingest::Ending cause);
  void begin_close(const EntryPointer& entry, ingest::Ending cause);
  void settle_if_stopped(const EntryPointer& entry);
  void retire(const EntryPointer& entry, const mock::Snapshot& last);

  Commons& commons_;
  Reception& own_;
  const std::string prefix_;  ///< Of every token, so that one of another server is told from one that is forgotten.
  std::atomic<std::uint64_t> failures_ = 0;
  mutable support::Mutex mutex_;
  std::map<std::string, EntryPointer> known_ GATORD_GUARDED_BY(mutex_);
  std::deque<Failure> recent_failures_ GATORD_GUARDED_BY(mutex_);

  // The rest belongs to the reader's thread.
  std::map<std::string, EntryPointer> open_;
  std::deque<std::pair<std::string, std::size_t>> closed_;  ///< With the lines and reasons that each still holds.
  std::size_t closed_weight_ = 0;
  sockets::Timer sweep_timer_;
  bool is_stopping_ = false;
  std::function<void()> on_all_closed_;
};

}  // namespace gatord::net
