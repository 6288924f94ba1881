// Slices on a Perfetto track must nest, and events of equal time count in the order written. But spans come to us as
// they end, layers before their inference, and may overlap in any way. So they are collected in bounded batches,
// sorted, and laid into their thread's track; one that does not nest there goes to a spare track beside it.

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "server/report/export/clock_aligner.hpp"
#include "server/report/export/exporter.hpp"
#include "server/report/export/job_slices.hpp"
#include "server/report/export/trace_tasks.hpp"

namespace gatord::report {
namespace {

using model::Span;
using Track = TraceWriter::Track;

class PerfettoExporter : public Exporter {
 public:
  explicit PerfettoExporter(support::Sink sink) : trace_(std::move(sink)) {}

  void begin_agent(const AgentFacts& agent) override { agent_ = agent; }
  void on_thread_names(const mock::ThreadNames& names) override { agent_.threads = names; }

  void on_metadata(const protocol::Metadata& metadata, mock::Protocol speaks) override {
    clocks_.begin_agent();
    tasks_.enter(agent_, metadata, speaks);
    other_half_clock_ = tasks_.clock();
  }

  void on_directory(const model::CounterDescriptions& descriptions) override {
    descriptions_ = &descriptions;
    counters_.clear();
    if (tracks_.size() > protocol::uid_space) tracks_.clear();
  }

  void on_capture(const model::Capture& capture) override {
    for (const protocol::Sample sample : capture.samples) {
      CounterTrack& track = counters_[sample.uid];
      if (track.id == 0) {
        const mock::Series series = descriptions_->of(sample.uid);
        track = {track_of(series), series.multiplier, other_half_clock_};
      }
      trace_.value(track.id, clocks_.place(track.clock, capture.timestamp_ns), sample.value * track.multiplier);
    }
  }

  void on_value(model::CounterId counter, std::uint64_t timestamp_ns, std::int64_t raw) override {
    const mock::Series series = descriptions_->of(counter);
    trace_.value(track_of(series), clocks_.place(tasks_.clock(), timestamp_ns), static_cast<double>(series.scale(raw)));
  }

  void on_marker(std::string_view name, std::uint64_t thread, std::uint64_t timestamp_ns) override {
    trace_.instant(tasks_.thread(thread), clocks_.place(tasks_.clock(), timestamp_ns), name);
  }

  void on_dependency(std::uint64_t job, std::uint64_t needed_job, std::uint64_t timestamp_ns) override {
    jobs_.add({job, needed_job, clocks_.place(tasks_.clock(), timestamp_ns)});
  }

  void on_span(const Span& span) override {
    constexpr std::size_t batch_size = 1U << 15;
    constexpr std::uint64_t longest = std::uint64_t{1} << 61;
    const std::string* backend = intern(span.backend);
    const bool has_own_clock = span.lane == nullptr && span.kind != Span::Kind::inference;
    ClockAligner::Source& clock = has_own_clock
                                      ? span_clocks_.try_emplace({span.kind, backend}, other_half_clock_).first->second
                                      : tasks_.clock();
    const std::uint64_t start = clocks_.place(clock, span.start_ns);
    const std::uint64_t end = start + std::min(span.end_ns - span.start_ns, longest);
    if (!span.has_time)
      return trace_.instant(tasks_.thread(span.thread), start, fmt::format("{} (time not known)", span.name));
    std::string track = span.lane == nullptr ? "" : span.lane->title();
    if (span.kind == Span::Kind::job)
      return jobs_.add({span.job, start, end, std::string(span.name), track}, tasks_.process());
    if (span.lane != nullptr && span.lane->is_channel && !span.lane->name.empty())
      track += fmt::format(" (channel {})", span.lane->number);
    batch_.push_back({{span.kind == Span::Kind::activity ? 0 : span.thread, std::move(track)},
                      start,
                      end,
                      span.kind,
                      &*names_.emplace(span.name).first,
                      backend});
    // After an inference, its layers are all here.
    if (batch_.size() >= (span.kind == Span::Kind::inference ? batch_size : 4 * batch_size)) write_batch();
  }

  void end_agent(const mock::Agent& /*agent*/) override {
    write_batch();
    if (tasks_.has_process()) jobs_.end_process(tasks_.process());
    tracks_.clear();
    lanes_.clear();
    span_clocks_.clear();
    texts_.clear();
  }

  std::vector<std::string> finish() override {
    tasks_.finish();
    std::vector<std::string> remarks;
    if (clocks_.moved_clocks() > 0)
      remarks.push_back(fmt::format(
          "{} of the clocks were far from the first, and were moved next to it. Durations are exact, but the order of "
          "events on different clocks is not known.",
          clocks_.moved_clocks()));
    if (jobs_.lost() > 0)
      remarks.push_back(
          fmt::format("{} of the dependencies between jobs have no arrow: one job never ended, lies too far back, or "
                      "came after the other.",
                      jobs_.lost()));
    return remarks;
  }

 private:
  struct CounterTrack {
    Track id = 0;
    double multiplier = 1;
    ClockAligner::Source clock;
  };
  /// A thread, and for an annotating process a channel of it; or a track of the whole process.
  using Place = std::pair<std::uint64_t, std::string>;
  struct Slice {
    Place place;
    std::uint64_t start;
    std::uint64_t end;
    Span::Kind kind;
    const std::string* name;
    const std::string* backend;
  };
  struct Lane {
    Track track = 0;
    std::uint64_t written_until = 0;
    std::vector<std::uint64_t> open_ends;
  };
  static constexpr std::size_t most_lanes = 64;
  static constexpr std::size_t most_places = 4096;

  Track track_of(const mock::Series& series) {
    std::string name = series.per_core ? fmt::format("{} [core {}]", series.label(), series.core) : series.label();
    // In the name as well, since Perfetto 47 shows nothing for a track's own unit name.
    if (!series.units.empty()) name += " (" + series.units + ')';
    Track& id = tracks_[name];
    if (id == 0) id = trace_.counter(tasks_.process(), name, series.units);
    return id;
  }

  const std::string* intern(std::string_view text) {
    const auto found = texts_.find(text);
    return &*(found != texts_.end() ? found : texts_.emplace(text).first);
  }

  void write_batch() {
    std::ranges::stable_sort(batch_, {}, [](const Slice& slice) {
      return std::tuple<const Place&, std::uint64_t, std::uint64_t, Span::Kind>(slice.place, slice.start, ~slice.end,
                                                                                slice.kind);
    });
    for (auto slice = batch_.begin(); slice != batch_.end();) {
      if (lanes_.size() >= most_places) lanes_.clear();
      const Place& place = slice->place;
      std::vector<Lane>& lanes = lanes_[place];
      for (; slice != batch_.end() && slice->place == place; ++slice) {
        Lane& lane = lane_for(*slice, lanes);
        trace_.begin(lane.track, slice->start, *slice->name, name_of(slice->kind), *slice->backend);
        lane.open_ends.push_back(slice->end);
      }
      for (Lane& lane : lanes) close_until(lane, UINT64_MAX);
    }
    batch_.clear();
    names_.clear();
  }

  Lane& lane_for(const Slice& slice, std::vector<Lane>& lanes) {
    constexpr std::size_t deepest = 64;
    for (Lane& lane : lanes) {
      close_until(lane, slice.start, slice.start == slice.end);
      const bool nests =
          lane.open_ends.empty() || (slice.end <= lane.open_ends.back() && slice.kind != Span::Kind::inference &&
                                     lane.open_ends.size() < deepest);
      if (nests && slice.start >= lane.written_until) return lane;
    }
    if (lanes.size() == most_lanes) {
      close_until(lanes.back(), UINT64_MAX);
      lanes.pop_back();
    }
    const auto& [thread, track] = slice.place;
    if (track.empty() && lanes.empty()) return lanes.emplace_back(Lane{tasks_.thread(thread)});
    const std::string name =
        (track.empty() ? tasks_.thread_name(thread) : track) + (lanes.empty() ? "" : " (overlapping)");
    return lanes.emplace_back(
        Lane{trace_.child(slice.kind == Span::Kind::channel ? tasks_.thread(thread) : tasks_.process(), name)});
  }

  /// With `keep_outermost`, an instant at the very end of an inference stays inside it.
  void close_until(Lane& lane, std::uint64_t time, bool keep_outermost = false) {
    for (; !lane.open_ends.empty() && lane.open_ends.back() <= time; lane.open_ends.pop_back()) {
      if (keep_outermost && lane.open_ends.size() == 1 && lane.open_ends.back() == time) return;
      trace_.end(lane.track, lane.written_until = lane.open_ends.back());
    }
  }

  TraceWriter trace_;
  ClockAligner clocks_;
  TraceTasks tasks_{trace_};
  JobSlices jobs_{trace_};
  AgentFacts agent_;
  const model::CounterDescriptions* descriptions_ = nullptr;
  std::map<protocol::Uid, CounterTrack> counters_;
  std::map<std::string, Track> tracks_;  ///< By name, so that a counter keeps its track under another UID.
  std::map<Place, std::vector<Lane>> lanes_;
  ClockAligner::Source other_half_clock_;  ///< Of an earlier agent of the same process.
  std::map<std::pair<Span::Kind, const std::string*>, ClockAligner::Source> span_clocks_;
  std::set<std::string, std::less<>> texts_;
  std::set<std::string> names_;  ///< Of the batch.
  std::vector<Slice> batch_;
};

}  // namespace

std::unique_ptr<Exporter> make_perfetto_exporter(support::Sink sink) {
  return std::make_unique<PerfettoExporter>(std::move(sink));
}

}  // namespace gatord::report
