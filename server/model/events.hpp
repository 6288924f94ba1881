#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/metadata.hpp"
#include "server/model/counter_identity.hpp"

namespace gatord::model {

struct Capture {
  std::uint64_t timestamp_ns;
  std::optional<protocol::JobMark> job;
  std::span<const protocol::Sample> samples;
};

/// A span that counts in the figures.
struct Span {
  enum class Kind : std::uint8_t { inference, layer, kernel, wait, other, channel, job, activity };
  Kind kind;
  std::string_view name;
  std::string_view backend{};
  std::uint32_t network = 0;
  std::uint64_t thread = 0;
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::uint32_t position = 0;   ///< Of a layer in its network.
  std::uint64_t inference = 0;  ///< Which of the network's it is, or belongs to, from 1.
  bool has_time = true;         ///< False if its end says nothing of its work.
  // The rest is for the kinds from `other` on.
  std::string_view family{};  ///< The name without its numbers.
  const mock::Lane* lane = nullptr;
  std::string_view parent{};
  std::optional<std::uint64_t> own_ns{};  ///< Without the spans inside it, if that is known.
  std::uint64_t job = 0;                  ///< What `on_dependency` calls a job. Several can have one key in turn.
};

/// What only the end of a stream tells of each load of a network. A listener needs it from the start, so it comes from
/// an earlier reading of the same stream.
struct LoadOutcome {
  std::uint32_t network = 0;
  bool has_inference_times = true;
  bool has_layer_times = true;
};
/// By the load's index. The first entry is for the spans of no network.
using Hindsight = std::vector<LoadOutcome>;

inline std::string_view name_of(Span::Kind kind) {
  constexpr std::array<std::string_view, 8> names{"inference", "layer",   "kernel", "wait",
                                                  "other",     "channel", "job",    "activity"};
  return names.at(static_cast<std::size_t>(kind));
}

/// Hears the details that the model folds into statistics and forgets. Having one turns the fast paths off.
/// The arguments are valid during the call.
class EventListener {
 public:
  virtual ~EventListener() = default;
  virtual void on_metadata(const protocol::Metadata& /*metadata*/, mock::Protocol /*speaks*/) {}
  /// Before the metadata, from a source that has them in its own data.
  virtual void on_thread_names(const mock::ThreadNames& /*names*/) {}
  /// These two give an agent's bytes as they came. An annotating thread's connection ends with no bytes.
  virtual void on_packet(const protocol::Packet& /*packet*/) {}
  virtual void on_thread_bytes(std::size_t /*connection*/, protocol::Bytes /*bytes*/) {}
  /// The descriptions are valid until the next directory, or the end of the stream.
  virtual void on_directory(const CounterDescriptions& /*descriptions*/) {}
  /// Every UID of the capture is in the directory.
  virtual void on_capture(const Capture& /*capture*/) {}
  virtual void on_span(const Span& /*span*/) {}
  /// The counter is in the directory.
  virtual void on_value(CounterId /*counter*/, std::uint64_t /*timestamp_ns*/, std::int64_t /*raw*/) {}
  virtual void on_marker(std::string_view /*name*/, std::uint64_t /*thread*/, std::uint64_t /*timestamp_ns*/) {}
  /// It can come before or after the spans of the two jobs.
  virtual void on_dependency(std::uint64_t /*job*/, std::uint64_t /*needed_job*/, std::uint64_t /*timestamp_ns*/) {}
};

}  // namespace gatord::model
