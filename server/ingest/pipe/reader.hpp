#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/framer.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/problem.hpp"
#include "gatord/protocol/stream_decoder.hpp"
#include "server/ingest/ending.hpp"
#include "server/ingest/packet_observer.hpp"
#include "server/ingest/pipe/capture_accumulator.hpp"
#include "server/ingest/pipe/capture_reader.hpp"
#include "server/ingest/pipe/clock_check.hpp"
#include "server/ingest/pipe/gatord_rules.hpp"
#include "server/ingest/pipe/mark_reader.hpp"
#include "server/model/agent_model.hpp"
#include "server/model/findings.hpp"

namespace gatord::ingest {

class TimelineReader;

/// Turns one connection's bytes, in the pipe protocol, into calls on a model.
/// Live connections, recordings and tests all come through here; it has no socket and no clock.
class PipeReader {
 public:
  explicit PipeReader(model::AgentModel& model, PacketObserver* observer = nullptr, Kernel kernel = best_kernel());
  PipeReader(const PipeReader&) = delete;
  PipeReader& operator=(const PipeReader&) = delete;
  ~PipeReader();

  /// Takes the next bytes of the stream, split in any way. Gives how many it took: all, unless another stream begins.
  std::size_t feed(protocol::Bytes bytes);

  /// Makes the beginning of another stream, as in files that were joined, the end of this one and not an error.
  void end_at_next_stream() { end_at_next_stream_ = true; }
  /// The bytes of the next stream that `feed` has taken already. Null unless one has begun.
  [[nodiscard]] const protocol::Buffer* next_stream() const { return joined_ ? &restart_->packets : nullptr; }

  /// For a stream in a capture of gatord.
  void expect_no_end_of_driver() { marks_.expect_no_end_of_driver(); }

  /// For a live agent on this machine: when it connected, on CLOCK_MONOTONIC_RAW.
  void connected_at(std::uint64_t time_ns) {
    gatord_.connected_at(time_ns);
    is_live_ = true;
  }

  /// For a live agent, before each `feed`: how long it has been connected.
  void set_age(support::Duration age) { clocks_.set_age(age); }

  /// Judges what only shows at the end of the stream.
  void finish(Ending ending = Ending::by_agent);

  /// Whether the stream began with something other than stream metadata.
  [[nodiscard]] bool handshake_failed() const {
    return model_.metadata() == nullptr && (framer_.failure() || model_.stream.packets > 0);
  }
  /// Whether what has come so far is the start of stream metadata, as only an agent sends it.
  [[nodiscard]] bool began_as_agent() const;
  /// A number of bytes that does not reach past the end of the current packet.
  [[nodiscard]] std::uint64_t bytes_wanted() const { return framer_.bytes_wanted(); }
  /// Where the last whole packet ended, or all bytes once the framing is lost.
  [[nodiscard]] std::uint64_t whole_bytes() const {
    return framer_.failure() || joined_ ? model_.stream.bytes : framer_.offset();
  }

 private:
  /// Stream metadata came again. Another stream began there if a directory follows, or if the timeline's declarations
  /// follow and this stream began with those too.
  struct Restart {
    model::Findings findings;
    model::StreamFacts stream;
    std::uint64_t offset;
    protocol::Buffer packets;
  };

  /// Gives whether the packet belongs to another stream.
  bool follow_restart(const protocol::Packet& packet);
  /// The fast paths. They take whole packets off the front of `input`, with exactly the effect of `take` on each, and
  /// give how many bytes that was.
  std::size_t take_usual_captures(protocol::Bytes input);
  std::size_t take_usual_timeline(protocol::Bytes input);
  [[nodiscard]] std::size_t longest_usual_body() const;
  void take(const protocol::Packet& packet);
  void dispatch(const protocol::Packet& packet);
  void take_metadata(const protocol::Packet& packet);
  void take_directory(const protocol::Packet& packet);
  template <class Selection>
  void take_echo(protocol::Decoded<Selection> decoded);
  void report_broken_stream(const protocol::Problem& problem);
  void compare_inference_counts(Ending ending);

  model::AgentModel& model_;
  model::Findings& findings_;
  PacketObserver* observer_;
  bool fast_paths_;
  protocol::Framer framer_;
  protocol::StreamDecoder decoder_;
  GatordRules gatord_;
  ClockCheck clocks_{model_};
  CaptureReader captures_;
  MarkReader marks_{model_};
  std::unique_ptr<TimelineReader> timeline_;  ///< Made on first use: many agents have none.
  std::vector<protocol::Problem> packet_problems_;
  std::unique_ptr<Restart> restart_;
  bool timeline_came_first_ = false;
  bool is_live_ = false;
  bool joined_ = false;
  bool end_at_next_stream_ = false;
  std::size_t declared_length_ = SIZE_MAX;
};

}  // namespace gatord::ingest
