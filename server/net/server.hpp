#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "gatord/mock/mock_server.hpp"
#include "server/ingest/ending.hpp"
#include "server/ledger/ledger.hpp"
#include "server/net/sessions.hpp"
#include "server/net/unread_data.hpp"
#include "server/session/session.hpp"
#include "server/verdict/verdict.hpp"
#include "support/threads/changes.hpp"

namespace gatord::live {
class LiveAgent;
class Monitor;
}  // namespace gatord::live

namespace gatord::net {

class Guests;

/// What the program around a server adds to it.
struct Host {
  live::Monitor* monitor = nullptr;  ///< It must outlive the server.
  std::uint64_t agents_wanted = 0;
  bool runs_program = false;     ///< Nothing passes before the end of the program of the server's own session.
  Guests* guests = nullptr;      ///< It must outlive the server too.
  bool has_predecessor = false;  ///< A server that is stopping may still have the sockets for annotations.
};

/// The server on its own threads, as the daemon and MockServer use it. Any other thread may call any function.
class Server {
 public:
  using Detail = ledger::Ledger::Detail;

  explicit Server(mock::Options options, Host host = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  [[nodiscard]] const std::vector<std::string>& addresses() const;
  /// Those of Arm NN and of annotations, as far as its options name them.
  [[nodiscard]] std::vector<std::string> fixed_sockets() const;
  [[nodiscard]] ledger::Ledger& ledger();
  [[nodiscard]] Sessions& sessions();
  /// The one that the choice names, or else the server's own. Throws UnknownSession.
  [[nodiscard]] std::shared_ptr<session::Session> session(const mock::Choice& choice = {}) const;

  /// Accepts the connections that wait, so that the ledger has every chosen peer that has connected so far.
  void catch_up(const mock::Choice& choice = {});
  /// These two catch up first.
  [[nodiscard]] mock::Snapshot snapshot(const mock::Choice& choice = {}, Detail detail = Detail::all);
  [[nodiscard]] mock::AgentId mark();

  void on_next_change(std::weak_ptr<const support::Changes::Wake> wake);
  /// Those of the agents that can still take commands. The ids are in order.
  [[nodiscard]] std::vector<std::shared_ptr<live::LiveAgent>> find_pipe_agents(const std::vector<mock::AgentId>& ids);
  /// Tells `unread` how far the chosen agents are read, unless it needs no more.
  void follow(UnreadData& unread, const mock::Choice& choice);

  std::uint64_t reset();
  void set_commands(std::string_view commands, std::string_view name);

  /// Frees the server's own addresses, and opens no more sessions. Those that are open go on.
  void stop_accepting();
  /// After `stop_accepting`: whether all have left its own addresses.
  [[nodiscard]] bool has_no_peers() const;
  [[nodiscard]] Sessions::Use use_of_sessions();
  /// Also closes every session.
  void stop(ingest::Ending cause = ingest::Ending::by_stop);
  /// For after that, and after the end of the host's program: gives the records of its agents their verdict.
  void write_records();

  /// For a process that has run out of memory: writes what waits to be recorded. The process must end afterwards.
  void salvage_recordings();

 private:
  struct Loop;

  std::unique_ptr<Loop> loop_;
  std::once_flag stop_once_;
};

}  // namespace gatord::net
