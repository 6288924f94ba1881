#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "gatord/mock/mock_server.hpp"
#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/problem.hpp"
#include "server/ingest/pipe/packet_observer.hpp"
#include "server/ingest/pipe/reader.hpp"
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
  mutable model::DirectoryPool directories;
  mutable std::mutex log_mutex;
  std::unique_ptr<recording::Recorder> recorder;  ///< Null if the server does not record.

  void log(protocol::Severity severity, const std::string& message) const;
  /// The command file for new agents.
  [[nodiscard]] std::shared_ptr<const script::Script> script() const;
  /// Throws for a wrong line, and then changes nothing.
  void set_script(std::string_view text, std::string_view name);
};

std::shared_ptr<const mock::Agent> with_warmup(mock::Agent agent, std::uint32_t warmup);

/// One peer's stream, without its socket: the model, the recording and the command file.
class Session {
 public:
  static constexpr std::size_t max_unsent_bytes = 1U << 20;

  Session(const SessionContext& context, std::string peer, bool keep_history);

  // Any thread may call these.

  /// Shared for as long as nothing changes. It is the final one once the agent has left.
  std::shared_ptr<const mock::Agent> snapshot(model::AgentModel::Detail detail = model::AgentModel::Detail::all);
  [[nodiscard]] bool lacks_directory(const script::Command& command);
  /// Carries out a command from outside. What it sends goes out with the connection's next turn.
  support::Failure perform(const script::Command& command);

  /// From now on no further line is reached, and nothing more is to be sent.
  void begin_closing() { closing_ = true; }
  [[nodiscard]] bool closing() const { return closing_; }
  void count_sent(std::size_t size) { unsent_bytes_ -= size; }

  /// Ends the stream. `flushed` runs, on any thread, once the recording is complete.
  void end(ingest::PipeReader::Ending ending, std::function<void()> flushed);
  /// For after `flushed`: judges the agent.
  std::shared_ptr<const mock::Agent> final_snapshot();

  [[nodiscard]] mock::AgentId id() const { return id_; }
  [[nodiscard]] bool is_in(const mock::Choice& choice) const { return choice.has(id_, pid_, process_); }
  [[nodiscard]] const std::string& peer() const { return peer_; }

  // The rest is for the connection, while it holds this.
  std::mutex& mutex() { return mutex_; }

  void receive(protocol::Bytes bytes);
  /// Makes an agent of a peer that has introduced itself. `process` is the one at the socket's other end, or 0.
  void admit(mock::AgentId id, std::uint32_t process);

  /// Runs the command file as far as it goes, and tells the log and the monitor what is new. Gives the bytes to send.
  protocol::Buffer advance(script::Time now);
  /// Those bytes alone.
  protocol::Buffer take_output() { return std::exchange(outgoing_, {}); }
  [[nodiscard]] script::Time wake_time() const;

  /// When to ask again, if reading must pause for a STALL or for the recording. The first pause of that kind is logged.
  std::optional<script::Time> pause(script::Time now);

  /// Whether the model is so large that even a few bytes can take long.
  [[nodiscard]] bool is_large() const;
  [[nodiscard]] const model::AgentModel& model() const { return model_; }
  [[nodiscard]] const ingest::PipeReader& reader() const { return reader_; }

 private:
  void apply(const script::Actions& actions);
  void send(protocol::Bytes packets);
  /// Adds a finding of the server's own.
  void report(protocol::Code code, std::string field, std::string seen, std::string allowed);
  [[nodiscard]] mock::Agent describe(model::AgentModel::Detail detail) const;
  void log_new_findings();
  void forget_snapshots() { cached_ = overview_ = nullptr; }

  const SessionContext& context_;
  std::shared_ptr<const script::Script> script_;
  std::string peer_;
  std::uint64_t connected_ns_ = support::raw_clock_ns();
  std::mutex mutex_;
  mock::AgentId id_ = 0;
  std::uint32_t pid_ = 0;
  std::string process_;
  std::unique_ptr<ingest::PacketObserver> observer_;
  model::AgentModel model_;
  ingest::PipeReader reader_;
  std::uint32_t warmup_;
  std::optional<script::Runner> runner_;
  std::shared_ptr<const mock::Agent> cached_;
  std::shared_ptr<const mock::Agent> overview_;
  std::uint64_t findings_logged_ = 0;

  protocol::Buffer outgoing_;
  std::atomic<std::size_t> unsent_bytes_ = 0;
  script::Time stalled_until_{};
  std::atomic<bool> closing_ = false;
  bool acknowledged_ = false;

  protocol::Buffer before_admission_;
  std::shared_ptr<recording::Recorder::File> recording_;
  std::optional<std::uint64_t> recording_cut_;
  bool paused_before_ = false;
};

}  // namespace gatord::net
