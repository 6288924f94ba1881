#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <system_error>

#include "gatord/protocol/bytes.hpp"
#include "server/ingest/annotate/reader.hpp"
#include "server/ingest/ending.hpp"
#include "server/ingest/pipe/reader.hpp"
#include "server/live/context.hpp"
#include "server/script/runner.hpp"

namespace gatord::live {

using Recording = std::shared_ptr<recording::Recorder::File>;

/// What an agent's commands ask of its connection, in the order of the members.
struct Orders {
  protocol::Buffer bytes;
  std::optional<script::Time> stall_until;
  bool disconnect = false;
};

/// A stream's way back to its connection.
struct Link {
  std::function<void(Orders)> give;
  /// The stream adds what it gives, and the connection takes off what it has sent.
  std::atomic<std::size_t> unsent_bytes = 0;
};

struct Ending {
  ingest::Ending cause = ingest::Ending::by_agent;
  std::error_code error{};  ///< If the connection broke in a way that can have lost data.
};

/// One connection's bytes, without its socket: they are recorded, and read into a model. A pipe agent has one stream,
/// and an annotating process has one for each thread. It belongs to its agent's strand.
class Stream {
 public:
  static constexpr std::size_t max_unsent_bytes = 1U << 20;

  struct Setup {
    std::shared_ptr<Link> link;
    /// For a pipe agent that has our clock: when it connected, on CLOCK_MONOTONIC_RAW.
    std::optional<std::uint64_t> connected_ns{};
  };
  /// `process` is null for a pipe agent. `recording` may be null.
  Stream(Context& context, mock::AgentId agent, model::AgentModel& model, ingest::AnnotatingProcess* process,
         Recording recording, Setup setup);

  /// Keeps `owner` for as long as the recording is behind, which slows the agent down to the disk's speed.
  void receive(protocol::Bytes bytes, std::shared_ptr<const void> owner);
  [[nodiscard]] bool is_recording_behind() const { return recording_ && context_.recorder->is_behind(*recording_); }
  /// From now on takes only the rest of the packet that is under way, and then asks the connection to end.
  void cut_after_packet(std::function<void()> on_whole);
  void carry_out(const script::Actions& actions, script::Time now);
  /// `on_recorded` runs, on any thread, once the recording is complete.
  void finish(Ending ending, std::function<void()> on_recorded);
  /// For after that.
  void report_failed_recording();

 private:
  void take(protocol::Bytes bytes);
  void decode(protocol::Bytes bytes);
  void take_rest_of_packet(protocol::Bytes bytes);
  /// Where the last whole packet ended.
  [[nodiscard]] std::uint64_t whole_bytes() const;
  void add_packets(protocol::Bytes packets, Orders& orders);
  void report_loss(protocol::Code code, std::string field, std::string seen, std::string allowed);

  Context& context_;
  mock::AgentId agent_;
  model::AgentModel& model_;
  std::shared_ptr<Link> link_;
  Recording recording_;
  std::unique_ptr<ingest::PacketObserver> observer_;
  // It has one of these two.
  std::optional<ingest::PipeReader> pipe_;
  std::optional<ingest::AnnotationReader> annotations_;

  const script::Time opened_ = support::Clock::now();
  std::uint64_t bytes_ = 0;
  std::optional<std::uint64_t> recording_cut_at_;
  std::function<void()> on_whole_;  ///< Set once the stream is being cut.
  bool has_acknowledged_ = false;
  bool has_logged_pause_ = false;
};

}  // namespace gatord::live
