#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/problem.hpp"
#include "server/daemon/api_listeners.hpp"
#include "server/daemon/console.hpp"
#include "server/daemon/log.hpp"
#include "server/daemon/out_of_memory.hpp"
#include "server/daemon/process.hpp"
#include "server/daemon/settings.hpp"
#include "server/daemon/stop.hpp"
#include "server/http/api.hpp"
#include "server/http/message.hpp"
#include "server/model/remarks.hpp"
#include "server/net/server.hpp"
#include "support/error.hpp"
#include "support/files/output_file.hpp"
#include "support/terminal/signals.hpp"
#include "support/threads/changes.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::daemon {

/// A server with all that `serve` and `run` put around it: log, console, control socket, HTTP and output files.
class Service {
 public:
  enum class Mode : std::uint8_t { serve, run };

  /// Checks every input and output, and only then listens. Other threads wake `signals` when an agent has left, and
  /// when a stop is asked for.
  Service(const Settings& settings, Mode mode, const support::Signals& signals, net::Guests* guests = nullptr);

  /// Logs the addresses, and writes the ready file.
  void announce();

  net::Server& server() { return *server_; }
  Console& console() { return console_; }
  [[nodiscard]] std::uint64_t agents_left() const { return agents_left_; }
  /// Stops accepting, and makes way for a successor. Agents get that long to leave; without a time, only Arm NN gets
  /// some.
  void request_stop(std::optional<support::Duration> wait);
  [[nodiscard]] bool waits_to_stop() const { return stop_.is_requested(); }
  /// Whether a stop was asked for, and need wait no longer for agents to leave. Before `stop_deadline`, the answer does
  /// not turn true without `signals` being woken.
  [[nodiscard]] bool is_time_to_stop();
  [[nodiscard]] support::Clock::time_point stop_deadline() const { return stop_.deadline(); }
  /// Whether an agent is connected. The answer does not change without `signals` being woken.
  [[nodiscard]] bool watch_for_agents();

  /// Reopens the log, and reads the command file again for new agents. Gives what it did, or logs and throws why not.
  std::string reload();
  /// False for a server that was asked for nothing. It only watches, so its agents' faults are not its own failure.
  [[nodiscard]] bool owes_verdict() const;

  struct Result {
    mock::Snapshot snapshot;
    bool flushed;  ///< Whether every recording and report was written.

    [[nodiscard]] int exit_status() const;
  };
  /// Drains, writes the outputs, and frees every address and the pid file. `remarks` go into the outputs.
  Result finish(const model::Remarks& remarks = {});

 private:
  [[nodiscard]] mock::Options server_options();
  /// Empty for none.
  [[nodiscard]] std::string control_path() const;
  void make_way_for_successor() GATORD_REQUIRES(control_mutex_);
  [[nodiscard]] std::uint64_t connected_armnn_agents();
  [[nodiscard]] http::Handler api();
  /// Leaves `snapshot` as the files have it.
  bool write_outputs(mock::Snapshot& snapshot, const model::Remarks& remarks);

  const Settings& settings_;
  Mode mode_;
  const support::Signals& signals_;
  std::atomic<std::uint64_t> agents_left_ = 0;
  Stop stop_;
  support::Mutex control_mutex_;  ///< Stops and reloads take turns.
  std::atomic<bool> finished_ = false;
  http::Program::Stop outcome_{};  ///< Other threads read it once `finished_` is set.
  support::Changes finishing_;
  std::shared_ptr<const support::Changes::Wake> wake_main_thread_;
  std::string commands_;
  bool has_made_way_ GATORD_GUARDED_BY(control_mutex_) = false;

  std::unique_ptr<PidFile> pid_file_;
  Log log_;
  std::unique_ptr<support::OutputFile> report_;
  std::unique_ptr<support::OutputFile> junit_;
  std::unique_ptr<support::OutputFile> ready_file_;
  Console console_;
  std::unique_ptr<net::Server> server_;
  std::optional<OutOfMemoryExit> out_of_memory_;
  ApiListeners api_listeners_;
};

}  // namespace gatord::daemon
