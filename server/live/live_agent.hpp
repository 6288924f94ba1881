#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>

#include "server/ledger/record.hpp"
#include "server/live/agent_record.hpp"
#include "server/live/context.hpp"
#include "server/live/origin.hpp"
#include "server/live/stream.hpp"
#include "server/live/thread_namer.hpp"
#include "server/model/agent_model.hpp"
#include "server/script/runner.hpp"
#include "support/error.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::live {

/// An agent that is connected: its streams, its model and its command file.
///
/// Any thread may call any function, and none waits. Each call becomes a job on the agent's strand, which is all that
/// touches the model. Jobs run in the order of the calls, so a record has all bytes that were received before it was
/// asked for. Callbacks run on any thread.
class LiveAgent : public std::enable_shared_from_this<LiveAgent> {
 public:
  using Detail = model::AgentModel::Detail;
  using StreamId = std::uint64_t;
  using Done = std::function<void()>;

  struct Setup {
    mock::AgentId id = 0;
    std::string peer;
    bool keeps_history = false;
    mock::Protocol speaks{};
    /// A pipe agent's stream begins with it too.
    protocol::Metadata metadata;
    bool is_gator_py = false;
    std::shared_ptr<Origin> origin = std::make_shared<Origin>(Origin::Facts{});
    mock::Labels labels{};
    bool is_local = false;  ///< Its pid and its threads are those of this system.
  };
  LiveAgent(Context& context, const Setup& setup);

  [[nodiscard]] mock::AgentId id() const { return id_; }

  // `owner` keeps the bytes alive, and is released when they no longer wait for anything.
  /// The bytes hold the whole handshake.
  void open(StreamId stream, Stream::Setup setup, protocol::Bytes bytes, std::shared_ptr<const void> owner);
  void receive(StreamId stream, protocol::Bytes bytes, std::shared_ptr<const void> owner);
  /// Takes bytes from `source`, on the strand, until it gives none or the recording is behind.
  void receive_from(StreamId id, std::function<protocol::Bytes()> source, Done on_done);
  /// Drops all later bytes but the rest of the packet that is under way.
  void cut_after_packet(StreamId stream, Done on_whole);
  void close(StreamId stream, Ending ending, Done on_recorded);

  /// From now on no further line is reached, and nothing more is sent.
  void stop_commands();
  /// For an annotating process that has no stream when the server stops.
  void report_cut();
  /// For when every stream is recorded. Judges the agent, and gives the ledger its last record.
  void leave(Done on_judged);

  /// Shared for as long as nothing changes.
  std::shared_future<ledger::Record> record(Detail detail);

  /// Carries out a command from outside, for a pipe agent.
  std::future<support::Failure> perform(script::Command command);

 private:
  struct Published {
    std::shared_future<ledger::Record> full;
    std::shared_future<ledger::Record> overview;
  };

  /// Posts a job that can change the agent. False, and it is dropped, once the agent is being judged.
  template <class Job>
  bool change(Job job);
  void begin_judging(Done on_judged);

  // These run on the strand.
  void advance();
  void run_commands();
  void carry_out(const script::Actions& actions, script::Time now);
  void wake_at(script::Time time);
  [[nodiscard]] ledger::Record live_record(Detail detail) const;
  [[nodiscard]] mock::Agent describe(Detail detail) const;
  void log_new_findings();
  /// This runs on the judge's thread, after the strand's last job.
  ledger::Record judge(Done on_judged);
  void report_departure(const ledger::Record& record, std::shared_ptr<const mock::Agent> agent);

  Context& context_;
  const mock::AgentId id_;
  const mock::Protocol speaks_;
  const std::string peer_;
  const std::shared_ptr<Origin> origin_;
  const mock::Labels labels_;
  const bool is_local_;
  const verdict::ScriptPointer script_;
  // These two are null if the server does not record.
  const std::unique_ptr<AgentRecord> run_record_;
  const Recording recording_;  ///< Its file or folder.
  boost::asio::strand<boost::asio::thread_pool::executor_type> strand_;

  /// Jobs are posted while this is held, so none can follow the one that hands the agent to the judge.
  support::Mutex mutex_;
  Published published_ GATORD_GUARDED_BY(mutex_);
  bool is_final_ GATORD_GUARDED_BY(mutex_) = false;

  // The rest belongs to the strand.
  model::AgentModel model_;
  std::unique_ptr<ingest::AnnotatingProcess> process_;  ///< Null for a pipe agent.
  std::map<StreamId, Stream> streams_;
  ThreadNamer thread_namer_;
  std::uint64_t streams_opened_ = 0;
  std::optional<script::Runner> runner_;  ///< From the metadata on.
  bool runs_commands_ = true;
  boost::asio::steady_timer timer_;
  script::Time wake_time_ = script::Time::max();
  std::uint64_t findings_logged_ = 0;
};

}  // namespace gatord::live
