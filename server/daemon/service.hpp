#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "gatord/mock/mock_server.hpp"
#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/problem.hpp"
#include "server/daemon/console.hpp"
#include "server/daemon/log.hpp"
#include "server/daemon/out_of_memory.hpp"
#include "server/daemon/process.hpp"
#include "server/daemon/settings.hpp"
#include "server/http/message.hpp"
#include "server/http/server.hpp"
#include "server/report/run_facts.hpp"
#include "support/error.hpp"
#include "support/files/output_file.hpp"
#include "support/terminal/signals.hpp"

namespace gatord::daemon {

/// Fails if fewer agents came than `--agents` asked for.
support::Failure missing_agents(const Settings& settings, std::uint64_t came);

/// A MockServer with all that `serve` and `run` put around it: log, console, control socket, HTTP and output files.
class Service {
 public:
  enum class Mode : std::uint8_t { serve, run };

  /// Checks every input and output, and only then listens. Other threads wake `signals` when there is news.
  Service(const Settings& settings, Mode mode, const support::Signals& signals);

  /// Writes the ready file, and tells systemd.
  void announce();

  mock::MockServer& server() { return *server_; }
  Console& console() { return console_; }
  [[nodiscard]] const std::string& commands() const { return commands_; }
  [[nodiscard]] bool logs_warnings() const { return log_.shows(protocol::Severity::warning); }
  [[nodiscard]] std::uint64_t agents_left() const { return agents_left_; }
  /// Whether a stop was asked for, and need wait no longer for agents to leave.
  [[nodiscard]] bool stop_requested();
  [[nodiscard]] bool waits_to_stop() const { return stop_by_.load() != support::Clock::time_point::max(); }

  /// Reopens the log, and reads the command file again for new agents. Gives what it did, or logs and throws why not.
  std::string reload();

  struct Result {
    mock::Snapshot snapshot;
    bool flushed;  ///< Whether every recording and report was written.
  };
  /// Drains, writes the outputs, and frees every address and the pid file. `facts` go into the outputs.
  Result finish(const report::RunFacts& facts = {});

 private:
  [[nodiscard]] mock::Options server_options();
  void listen_for_http();
  void listen_for_control();
  void request_stop(support::Duration wait);
  [[nodiscard]] http::Handler api();
  bool write_outputs(const mock::Snapshot& snapshot, const report::RunFacts& facts);

  const Settings& settings_;
  Mode mode_;
  const support::Signals& signals_;
  std::atomic<std::uint64_t> agents_left_ = 0;
  std::atomic<support::Clock::time_point> stop_by_ = support::Clock::time_point::max();
  std::mutex control_mutex_;
  std::atomic<bool> finished_ = false;
  std::atomic<bool> flushed_ = false;
  std::atomic<bool> hangs_up_ = false;
  std::string commands_;
  std::string http_address_;
  std::string control_path_;

  std::unique_ptr<PidFile> pid_file_;
  Log log_;
  std::unique_ptr<support::OutputFile> report_;
  std::unique_ptr<support::OutputFile> junit_;
  std::unique_ptr<support::OutputFile> ready_file_;
  Console console_;
  std::unique_ptr<mock::MockServer> server_;
  std::optional<OutOfMemoryExit> out_of_memory_;
  http::Server http_;
};

}  // namespace gatord::daemon
