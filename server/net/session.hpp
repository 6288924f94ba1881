#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gatord/mock/mock_server.hpp"
#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/problem.hpp"
#include "server/ledger/record.hpp"
#include "server/model/agent_model.hpp"
#include "server/model/directory_pool.hpp"
#include "server/net/monitor.hpp"
#include "server/recording/recorder.hpp"
#include "server/script/command.hpp"
#include "server/script/runner.hpp"
#include "support/error.hpp"
#include "support/text/units.hpp"

namespace gatord::net {

/// What all sessions of a server share.
struct SessionContext {
  mock::Options options;
  Monitor* monitor = nullptr;
  mutable std::mutex script_mutex;
  std::shared_ptr<const script::Script> current_script;
  std::string script_text;
  mutable model::DirectoryPool directories;
  mutable std::mutex log_mutex;
  std::unique_ptr<recording::Recorder> recorder;  ///< Null if the server does not record.

  void log(protocol::Severity severity, const std::string& message) const;
  /// The command file for new agents.
  [[nodiscard]] std::shared_ptr<const script::Script> script() const;
  /// Throws for a wrong line, and then changes nothing.
  void set_script(std::string_view text, std::string_view name);
};

/// One agent, without its sockets: the model, the command file, and snapshots of them.
class Session {
 public:
  Session(const SessionContext& context, std::string peer, bool keep_history);

  // Any thread may call these.

  /// Shared for as long as nothing changes. It is the final one once the agent has left.
  ledger::Record record(model::AgentModel::Detail detail);
  [[nodiscard]] bool lacks_directory(const script::Command& command);
  /// Carries out a command from outside. What it asks of the connection waits for that one's next turn.
  support::Failure perform(const script::Command& command);

  /// From now on no further line is reached, and nothing more is to be sent.
  void begin_closing() { closing_ = true; }
  [[nodiscard]] bool closing() const { return closing_; }
  /// For when every connection has ended, and its recording is complete: judges the agent.
  ledger::Record final_record();

  [[nodiscard]] mock::AgentId id() const { return id_; }

  // The rest is for the feeds, while they hold this.
  std::mutex& mutex() { return mutex_; }

  /// Makes an agent of it, once the model has its metadata. `recording` may be null.
  void admit(mock::AgentId id, std::shared_ptr<recording::Recorder::File> recording);
  /// Runs the command file as far as it goes, and tells the log and the monitor what is new.
  void advance(script::Time now);
  /// What the command file and commands from outside have asked of the connection.
  std::vector<script::Actions> take_actions() { return std::exchange(actions_, {}); }
  [[nodiscard]] script::Time wake_time() const;

  /// Whether the model is so large that even a few bytes can take long.
  [[nodiscard]] bool is_large() const;
  [[nodiscard]] const model::AgentModel& model() const { return model_; }
  model::AgentModel& change_model() {
    forget_snapshots();
    return model_;
  }

 private:
  void add_actions(script::Actions actions);
  [[nodiscard]] mock::Agent describe(model::AgentModel::Detail detail) const;
  void log_new_findings();
  void forget_snapshots() { cached_ = overview_ = {}; }

  const SessionContext& context_;
  std::shared_ptr<const script::Script> script_;
  std::string peer_;
  std::mutex mutex_;
  mock::AgentId id_ = 0;
  model::AgentModel model_;
  std::optional<script::Runner> runner_;
  std::vector<script::Actions> actions_;
  ledger::Record cached_;
  ledger::Record overview_;
  std::uint64_t findings_logged_ = 0;
  std::atomic<bool> closing_ = false;
  std::shared_ptr<recording::Recorder::File> recording_;
};

}  // namespace gatord::net
