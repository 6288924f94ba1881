#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "client-sim/agent/conversation.hpp"
#include "client-sim/agent/library/declarations.hpp"
#include "client-sim/agent/library/inference_timer.hpp"
#include "client-sim/agent/library/sampler.hpp"
#include "gatord/agent.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::agent::detail {

/// What outlasts a connection.
struct Host {
  // These are not replaced once the library's thread runs.
  Options options;
  Declarations declarations;
  std::unique_ptr<Sampler> sampler;

  /// Nobody holds it during I/O or a call of the sampler.
  mutable support::Mutex mutex;
  std::condition_variable progress;  ///< For `start` and `stop`, which wait for the library's thread.
  std::vector<std::shared_ptr<const Network>> networks GATORD_GUARDED_BY(mutex);
  std::deque<InferenceRecord> queue GATORD_GUARDED_BY(mutex);
  std::size_t queued GATORD_GUARDED_BY(mutex) = 0;  ///< The sum of their sizes.
  Statistics statistics GATORD_GUARDED_BY(mutex);
  std::uint64_t unreported_drops GATORD_GUARDED_BY(mutex) = 0;  ///< Of inferences that this connection should have had.
  bool has_tried GATORD_GUARDED_BY(mutex) = false;              ///< It has written to a server, or failed to.
  bool timeline_off GATORD_GUARDED_BY(mutex) = false;
  bool stopping GATORD_GUARDED_BY(mutex) = false;
  /// When a stop no longer waits for a selection, or for a counter that cannot be read.
  sim::Time last_try GATORD_GUARDED_BY(mutex) = sim::Time::max();
};

/// The host's side of one connection.
class HostAgent : public sim::Conversation {
 public:
  HostAgent(Host& host, const sim::Identity& identity) : Conversation(identity), host_(host) {}
  HostAgent(const HostAgent&) = delete;
  HostAgent& operator=(const HostAgent&) = delete;
  /// Counts as dropped what the socket has not taken.
  ~HostAgent() override;

  void on_written() override;

 private:
  struct Described {
    std::shared_ptr<const Network> network;
    protocol::Guid guid;  ///< The next ones go to each layer and its workload in turn.

    [[nodiscard]] protocol::Guid layer(std::size_t position) const { return guid + 1 + 2 * position; }
    [[nodiscard]] protocol::Guid workload(std::size_t position) const { return layer(position) + 1; }
  };

  std::optional<sim::Time> work(sim::Time now, protocol::Writer& out) override;
  void describe_networks(sim::Time now, bool late) override;
  void before_job_echo(const protocol::JobSelection& selection, protocol::Writer& out) override;
  void end_stream(protocol::Writer& out) override;
  std::vector<InferenceRecord> take_inferences() GATORD_REQUIRES(host_.mutex);
  void describe(const Described& described, bool late);
  void send(const InferenceRecord& inference);
  /// Gives the time of the next capture.
  sim::Time capture_if_due(sim::Time now);
  void send(const Sampler::Captures& captures, protocol::Writer& out);

  Host& host_;
  std::vector<Described> networks_;
  std::uint64_t selections_seen_ = 0;
  sim::Time opening_ends_ = sim::Time::max();
  sim::Time next_capture_{};
  Statistics unwritten_;
  bool has_marked_start_ = false;
  bool has_sent_all_ = false;
};

}  // namespace gatord::agent::detail
