#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gatord/mock/mock_server.hpp"
#include "server/ingest/ending.hpp"
#include "server/ledger/ledger.hpp"
#include "server/net/unread_data.hpp"
#include "server/preloading/environment.hpp"
#include "server/verdict/verdict.hpp"
#include "support/error.hpp"
#include "support/threads/changes.hpp"
#include "support/threads/mutex.hpp"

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
  bool runs_program = false;  ///< Nothing passes before `Server::conclude`.
  Guests* guests = nullptr;   ///< It must outlive the server too.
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
  /// The fixed sockets that it wanted for its guests, and could not have.
  [[nodiscard]] const std::vector<std::string>& taken_addresses() const;
  /// For a program with that file name.
  [[nodiscard]] preloading::Destination destination(const std::string& program) const;
  [[nodiscard]] const std::set<mock::Protocol>& protocols() const;
  [[nodiscard]] ledger::Ledger& ledger();
  /// The command file for new agents.
  [[nodiscard]] verdict::ScriptPointer script() const;

  /// Accepts the connections that wait, so that the ledger has every peer that has connected so far.
  void catch_up();
  /// Whether the last `catch_up` had to leave some, for want of descriptors.
  [[nodiscard]] bool has_backlog() const;
  /// These two catch up first.
  [[nodiscard]] mock::Snapshot snapshot(const mock::Choice& choice = {}, Detail detail = Detail::all);
  [[nodiscard]] mock::AgentId mark();

  void on_next_change(std::weak_ptr<const support::Changes::Wake> wake);
  /// Those of the agents that can still take commands.
  [[nodiscard]] std::vector<std::shared_ptr<live::LiveAgent>> find_pipe_agents(const std::vector<mock::AgentId>& ids);
  /// Tells `unread` how far the chosen agents are read, unless it needs no more.
  void follow(UnreadData& unread, const mock::Choice& choice);

  std::uint64_t reset();
  void set_commands(std::string_view commands, std::string_view name);

  void stop_accepting();
  /// After `stop_accepting`: whether all have left.
  [[nodiscard]] bool has_no_peers() const;
  void stop(ingest::Ending cause = ingest::Ending::by_stop);
  [[nodiscard]] bool has_stopped() const { return stopped_; }
  /// The host's program has ended. The first failure that is given stays.
  void conclude(support::Failure failure);
  /// The peak of a program that has ended. The highest stays.
  void note_program_memory(const mock::ProgramMemory& memory);
  [[nodiscard]] std::optional<mock::ProgramMemory> program_memory() const;

  /// For a process that has run out of memory: writes what waits to be recorded. The process must end afterwards.
  void salvage_recordings();

 private:
  struct Loop;

  [[nodiscard]] verdict::RunFacts run_facts();

  std::unique_ptr<Loop> loop_;
  std::uint64_t agents_wanted_;
  std::once_flag stop_once_;
  std::atomic<bool> stopped_ = false;
  mutable support::Mutex mutex_;
  std::optional<mock::ProgramMemory> program_memory_ GATORD_GUARDED_BY(mutex_);
  bool program_runs_ GATORD_GUARDED_BY(mutex_);
  support::Failure failure_ GATORD_GUARDED_BY(mutex_);
};

}  // namespace gatord::net
