#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gatord/mock/limits.hpp"
#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/dialect.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/directory_index.hpp"
#include "gatord/protocol/metadata.hpp"
#include "gatord/protocol/selection.hpp"
#include "server/model/counter_identity.hpp"
#include "server/model/declared_counters.hpp"
#include "server/model/directory_pool.hpp"
#include "server/model/durations.hpp"
#include "server/model/events.hpp"
#include "server/model/findings.hpp"
#include "server/model/markers.hpp"
#include "server/model/series_table.hpp"
#include "server/model/spans/span_table.hpp"
#include "server/model/timeline_figures.hpp"

namespace gatord::model {

struct Options {
  mock::Limits limits;
  std::size_t history_points = 0;  ///< For each series, to plot. Any number also keeps examples of inferences.
  std::size_t history_budget = 0;  ///< For all series together.
  EventListener* listener = nullptr;
  DirectoryPool* directories = nullptr;
  std::uint32_t warmup = 0;                               ///< That of the command file.
  Hindsight hindsight{};                                  ///< For the listener.
  std::shared_ptr<DeclaredCounters> declared_counters{};  ///< Null for an agent that is judged by itself.
};

/// The hardware version of a profile that has a GPU's kernels. It is in the metadata, so that an export keeps it.
inline constexpr const char* gpu_with_kernel_times = "GPU with kernel timers";

/// What a reader has learnt of the stream itself.
struct StreamFacts {
  mock::Protocol speaks = mock::Protocol::pipe;
  protocol::ByteOrder order = protocol::ByteOrder::little;
  protocol::Dialect dialect = protocol::Dialect::current;
  std::string release;
  std::optional<protocol::PeriodicSelection> selection;  ///< The last echo.
  std::uint64_t bytes = 0;
  std::uint64_t packets = 0;
  std::uint64_t directories = 0;  ///< Valid ones, repeats included.
  std::uint64_t captures = 0;
  std::uint64_t timeline_packets = 0;
  mock::GatordVerdict gatord;
  bool needs_whole_timeline = false;  ///< The server turned it on at once, so a late activation is no excuse.
};

/// What the preload library has measured.
struct PreparationTimes {
  Durations loading;
  Durations optimizing;
};

/// Everything that is known of one agent. A reader fills it in; it has no socket, no clock and no wire layout.
class AgentModel {
 public:
  explicit AgentModel(const Options& options = {});
  AgentModel(const AgentModel&) = delete;
  AgentModel& operator=(const AgentModel&) = delete;

  [[nodiscard]] const mock::Limits& limits() const { return limits_; }
  [[nodiscard]] EventListener* listener() const { return listener_; }

  /// Null until a valid one has come.
  [[nodiscard]] const protocol::Metadata* metadata() const { return metadata_ ? &*metadata_ : nullptr; }
  [[nodiscard]] const protocol::DirectoryIndex* directory() const {
    return descriptions_ ? &descriptions_->directory() : nullptr;
  }
  void set_metadata(protocol::Metadata metadata);
  /// For one that differs from the last.
  void set_directory(protocol::Directory directory);
  /// For a source with `CounterId`s. It has every counter that the last one had.
  void extend_directory(protocol::Directory directory);

  [[nodiscard]] mock::Protocol speaks() const { return stream.speaks; }
  /// gatord has rules only for the pipe protocol, so it accepts these.
  void speak_other_protocol(mock::Protocol other) {
    stream.speaks = other;
    stream.gatord = {.accepts = true, .reason = ""};
  }

  /// These two are made when they are first used, since most agents have neither.
  SpanTable& spans();
  Markers& markers();

  void note_thread(std::uint64_t thread) {
    if (threads_.empty() || thread != last_thread_) add_thread(thread);
  }
  /// The first 4,096, as they came.
  [[nodiscard]] const std::vector<std::uint64_t>& threads() const { return threads_; }
  [[nodiscard]] std::uint64_t last_thread() const { return last_thread_; }

  /// Judges what only shows at the end.
  void finish();

  /// Counters, series, layers and spans: what the cost of a snapshot grows with.
  [[nodiscard]] std::size_t size() const;

  /// An overview has the totals and findings, but no series, recent jobs, networks, layers or other spans.
  enum class Detail : std::uint8_t { all, without_timeline, overview };
  [[nodiscard]] mock::Agent snapshot(Detail detail = Detail::all) const;

  StreamFacts stream;
  Findings findings;
  SeriesTable series;
  TimelineFigures timeline;
  std::unique_ptr<PreparationTimes> preparation;  ///< Null unless the preload library or a profile has it.
  mock::Annotations annotations;                  ///< Without the markers.
  // A reader that holds something back sets these. They add it to a snapshot's copy, so that looking changes nothing.
  std::function<void(SeriesTable&)> add_held_samples;
  std::function<void(SpanTable&)> add_held_spans;
  // A reader sets these two for what it works out only when it is needed.
  std::function<mock::Jobs()> describe_jobs;
  std::function<void()> update_directory;

 private:
  void add_thread(std::uint64_t thread);
  void note_removed_counter(mock::GatordVerdict& verdict) const;
  [[nodiscard]] bool shows_saturation(const mock::Series& one) const;
  void report_saturated_samples();
  void describe_counters(mock::Agent& agent) const;
  void describe_spans(mock::Agent& agent) const;

  mock::Limits limits_;
  EventListener* listener_;
  bool foresees_wrong_clock_;
  DirectoryPool* directories_;
  std::shared_ptr<DeclaredCounters> declared_counters_;
  std::unique_ptr<SpanTable> spans_;
  std::unique_ptr<Markers> markers_;
  std::vector<std::uint64_t> threads_;
  std::set<std::uint64_t> known_threads_;
  std::uint64_t last_thread_ = 0;
  std::optional<protocol::Metadata> metadata_;
  std::unique_ptr<CounterDescriptions> descriptions_;
};

}  // namespace gatord::model
