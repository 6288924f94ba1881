#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "gatord/mock/mock_server.hpp"
#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/problem.hpp"
#include "server/ingest/pipe/packet_observer.hpp"
#include "server/ingest/pipe/reader.hpp"
#include "server/model/agent_model.hpp"
#include "server/net/monitor.hpp"
#include "server/recording/recorder.hpp"
#include "server/script/command.hpp"
#include "server/script/runner.hpp"

namespace gatord::net {

/// What all sessions of a server share.
struct SessionContext {
  mock::Options options;
  Monitor* monitor = nullptr;
  script::Script script;
  std::unique_ptr<recording::Recorder> recorder;  ///< Null if the server does not record.

  void log(protocol::Severity severity, const std::string& message) const {
    try {
      if (options.log) options.log(severity, message);
    } catch (...) {
      // The host's callback runs on our threads, where an exception would end its process.
      return;
    }
  }
};

/// One peer's stream, without its socket: the model, the recording and the command file.
class Session {
 public:
  Session(const SessionContext& context, std::string peer, bool keep_history);

  void receive(protocol::Bytes bytes);

  /// Makes an agent of a peer that has introduced itself.
  void admit(mock::AgentId id);

  /// Runs the command file as far as it goes, and tells the log and the monitor what is new.
  /// Once the connection is `closing`, no further line is reached.
  script::Actions advance(script::Time now, bool closing);
  [[nodiscard]] std::optional<script::Time> wake_time() const { return runner_ ? runner_->wake_time() : std::nullopt; }

  /// Whether reading must pause for the recording. The first pause is reported.
  bool must_pause();

  /// Ends the stream. `flushed` runs, on any thread, once the recording is complete.
  void end(ingest::PipeReader::Ending ending, std::function<void()> flushed);

  std::shared_ptr<const mock::Agent> snapshot();
  /// For after `flushed`.
  std::shared_ptr<const mock::Agent> final_snapshot();

  /// Shows the monitor what goes to the agent.
  void sending(protocol::Bytes packets) {
    if (observer_) observer_->on_sent(packets, model_.stream.order);
  }

  /// Adds a finding of the server's own.
  void report(protocol::Code code, std::string field, std::string seen, std::string allowed);

  [[nodiscard]] mock::AgentId id() const { return id_; }
  [[nodiscard]] const std::string& peer() const { return peer_; }
  [[nodiscard]] const model::AgentModel& model() const { return model_; }
  [[nodiscard]] const ingest::PipeReader& reader() const { return reader_; }

 private:
  [[nodiscard]] mock::Agent describe() const;
  void log_new_findings();

  const SessionContext& context_;
  std::string peer_;
  mock::AgentId id_ = 0;
  std::unique_ptr<ingest::PacketObserver> observer_;
  model::AgentModel model_;
  ingest::PipeReader reader_;
  std::optional<script::Runner> runner_;
  std::shared_ptr<const mock::Agent> cached_;
  std::uint64_t findings_logged_ = 0;

  protocol::Buffer before_admission_;
  std::shared_ptr<recording::Recorder::File> recording_;
  std::optional<std::uint64_t> recording_cut_;
  bool paused_before_ = false;
};

}  // namespace gatord::net
