#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "gatord/mock/limits.hpp"
#include "gatord/mock/snapshot.hpp"
#include "server/model/annotations/name_table.hpp"
#include "server/model/annotations/shared_spans.hpp"
#include "server/model/annotations/signed_counters.hpp"
#include "server/model/durations.hpp"
#include "server/model/events.hpp"
#include "server/model/findings.hpp"

namespace gatord::model {

/// What the threads of an annotating process have in common. The order in which they are read changes no figure.
class AnnotationFigures {
 public:
  using Name = NameTable<Durations>::Entry;

  AnnotationFigures(const mock::Limits& limits, std::size_t history_points, Findings& findings,
                    EventListener* listener);

  void add_thread(std::uint32_t thread);
  void mark_as_gator_py() { is_gator_py_ = true; }

  [[gnu::always_inline]] Name& channel_span(std::string_view text) { return channel_spans_.find(text); }
  /// False, with a finding, if it ends before it starts.
  [[gnu::always_inline]] bool add_span(Name& name, std::int64_t start, std::int64_t end) {
    if (end < start) [[unlikely]]
      return refuse_span(start, end);
    name.target->figures.add(static_cast<std::uint64_t>(end) - static_cast<std::uint64_t>(start));
    return true;
  }

  [[gnu::always_inline]] void add_marker(std::string_view text) { ++markers_.find(text).target->figures.count; }
  void add_visual(std::int64_t time, std::string_view text, std::uint32_t bytes);

  /// Names a track, or with `whole_view` its view. Only exports show these names.
  static constexpr std::uint32_t whole_view = UINT32_MAX;
  void name_track(std::uint32_t view, std::uint32_t track, std::string_view text);
  void start_job(std::uint32_t view, std::uint32_t job, std::uint32_t track, std::int64_t time, std::string_view text,
                 std::uint32_t thread);
  void stop_job(std::uint32_t view, std::uint32_t job, std::int64_t time);
  void add_job(std::uint32_t view, std::uint32_t track, std::int64_t time, std::int64_t duration, std::string_view text,
               std::uint32_t thread);
  void switch_activity(std::uint32_t counter, std::uint32_t core, std::uint32_t activity, std::int64_t time,
                       std::uint32_t thread);

  /// From an earlier reading of the same recordings, so that a listener has every name from the start.
  void adopt_names(const AnnotationFigures& earlier);

  void finish();
  [[nodiscard]] bool saturated() const;
  [[nodiscard]] std::size_t size() const;
  void describe(mock::Agent& agent, bool with_series, bool with_spans) const;

  SignedCounters counters;
  // The readers keep these, since channels belong to threads.
  std::uint64_t open_spans = 0;
  std::uint64_t unfinished_spans = 0;
  std::size_t channels = 0;

 private:
  struct Count {
    std::uint64_t count = 0;
    void merge(const Count& other) { count += other.count; }
  };
  using ActivityKey = std::pair<std::uint32_t, std::uint32_t>;  ///< A counter, and one of its activities.

  bool refuse_span(std::int64_t start, std::int64_t end);
  void add_shared(const SharedSpans::Event& event);
  void end_shared(const SharedSpans::Event& start, std::int64_t end);
  void report_limit(const char* table);
  [[nodiscard]] std::string activity_name(ActivityKey key) const;
  [[nodiscard]] std::string track_of(const SharedSpans::Event& start) const;
  void describe_spans(mock::Timeline& timeline) const;

  std::size_t limit_;
  Findings& findings_;
  EventListener* listener_;
  NameTable<Durations> channel_spans_;
  NameTable<Durations> jobs_;
  NameTable<Count> markers_;
  std::map<ActivityKey, Durations> activities_;
  SharedSpans shared_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::string> track_names_;
  std::set<std::uint32_t> thread_ids_;
  std::uint64_t threads_ = 0;
  std::multimap<std::int64_t, mock::Visual> visuals_;
  std::uint64_t visual_count_ = 0;
  bool is_gator_py_ = false;
};

}  // namespace gatord::model
