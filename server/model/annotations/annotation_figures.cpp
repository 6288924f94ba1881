#include "server/model/annotations/annotation_figures.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace gatord::model {
namespace {

using SharedEvent = SharedSpans::Event;

constexpr std::size_t longest_text = 256;

std::uint64_t key_of(std::uint32_t high, std::uint32_t low) { return std::uint64_t{high} << 32 | low; }
std::uint32_t high_of(std::uint64_t key) { return static_cast<std::uint32_t>(key >> 32); }
std::uint64_t length_of(std::int64_t start, std::int64_t end) {
  return static_cast<std::uint64_t>(end) - static_cast<std::uint64_t>(start);
}

}  // namespace

AnnotationFigures::AnnotationFigures(const mock::Limits& limits, std::size_t history_points, Findings& findings,
                                     EventListener* listener)
    : counters(limits.max_counters, history_points, findings, listener),
      limit_(limits.max_entities),
      findings_(findings),
      listener_(listener),
      channel_spans_(limit_, findings, Findings::Figures::spans),
      jobs_(limit_, findings, Findings::Figures::spans),
      markers_(limit_, findings, Findings::Figures::markers),
      shared_(limit_) {}

void AnnotationFigures::add_thread(std::uint32_t thread) {
  if (thread_ids_.contains(thread))
    return findings_.add_earlier({protocol::Code::thread_reconnected, 0, "thread id", std::to_string(thread), "any"});
  if (thread_ids_.size() < limit_) thread_ids_.insert(thread);
  ++threads_;
}

bool AnnotationFigures::refuse_span(std::int64_t start, std::int64_t end) {
  findings_.add_loss({protocol::Code::end_before_start, findings_.packet_offset(), "end of a span", std::to_string(end),
                      fmt::format("at least its start, {}", start)},
                     {Findings::Figures::spans});
  return false;
}

void AnnotationFigures::report_limit(const char* table) {
  findings_.add_timeline_limit(table, limit_, {Findings::Figures::spans});
}

void AnnotationFigures::add_visual(std::int64_t time, std::string_view text, std::uint32_t bytes) {
  constexpr std::size_t most_listed = 1024;
  ++visual_count_;
  visuals_.emplace(time,
                   mock::Visual{static_cast<std::uint64_t>(time), std::string(text.substr(0, longest_text)), bytes});
  if (visuals_.size() > most_listed) visuals_.erase(std::prev(visuals_.end()));
}

void AnnotationFigures::name_track(std::uint32_t view, std::uint32_t track, std::string_view text) {
  if (track_names_.size() < limit_) track_names_[{view, track}] = text.substr(0, longest_text);
}

void AnnotationFigures::start_job(std::uint32_t view, std::uint32_t job, std::uint32_t track, std::int64_t time,
                                  std::string_view text, std::uint32_t thread) {
  add_shared({SharedEvent::job_start, time, key_of(view, job), track, thread, &jobs_.find(text)});
}

void AnnotationFigures::stop_job(std::uint32_t view, std::uint32_t job, std::int64_t time) {
  add_shared({SharedEvent::job_stop, time, key_of(view, job)});
}

void AnnotationFigures::add_job(std::uint32_t view, std::uint32_t track, std::int64_t time, std::int64_t duration,
                                std::string_view text, std::uint32_t thread) {
  std::int64_t end = 0;
  if (__builtin_add_overflow(time, duration, &end)) end = INT64_MIN;
  end_shared({SharedEvent::job_start, time, key_of(view, 0), track, thread, &jobs_.find(text)}, end);
}

void AnnotationFigures::switch_activity(std::uint32_t counter, std::uint32_t core, std::uint32_t activity,
                                        std::int64_t time, std::uint32_t thread) {
  add_shared({SharedEvent::activity_switch, time, key_of(counter, core), activity, thread});
}

void AnnotationFigures::add_shared(const SharedEvent& event) {
  if (!shared_.add(event, [this](const SharedEvent& start, std::int64_t end) { end_shared(start, end); }))
    report_limit("open jobs or activities");
}

void AnnotationFigures::end_shared(const SharedEvent& start, std::int64_t end) {
  const ActivityKey activity{high_of(start.key), start.detail};
  if (start.name != nullptr ? !add_span(*start.name, start.time, end)
                            : end < start.time && !refuse_span(start.time, end))
    return;
  if (start.name == nullptr) {
    if (activities_.size() >= limit_ && !activities_.contains(activity)) return report_limit("activities");
    activities_[activity].add(length_of(start.time, end));
  }
  if (listener_ == nullptr) return;
  listener_->on_span({.kind = start.name != nullptr ? Span::Kind::job : Span::Kind::activity,
                      .name = start.name != nullptr ? start.name->name : activity_name(activity),
                      .thread = start.thread,
                      .start_ns = static_cast<std::uint64_t>(start.time),
                      .end_ns = static_cast<std::uint64_t>(end),
                      .track = track_of(start)});
}

std::string AnnotationFigures::activity_name(ActivityKey key) const {
  const SignedCounters::Declaration* counter = counters.declaration(key.first);
  if (counter != nullptr && key.second <= counter->activities.size()) return counter->activities[key.second - 1];
  return fmt::format("activity {} of counter {}", key.second, key.first);
}

std::string AnnotationFigures::track_of(const SharedEvent& start) const {
  const std::uint32_t owner = high_of(start.key);
  if (start.kind == SharedEvent::activity_switch) {
    const SignedCounters::Declaration* counter = counters.declaration(owner);
    return fmt::format("{} [core {}]",
                       counter != nullptr ? counter->title + " / " + counter->name : fmt::format("counter {}", owner),
                       static_cast<std::uint32_t>(start.key));
  }
  const auto name = [&](std::uint32_t track, const std::string& otherwise) {
    const auto found = track_names_.find({owner, track});
    return found != track_names_.end() ? found->second : otherwise;
  };
  return name(whole_view, fmt::format("view {}", owner)) + " / " +
         name(start.detail, fmt::format("track {}", start.detail));
}

void AnnotationFigures::adopt_names(const AnnotationFigures& earlier) {
  track_names_ = earlier.track_names_;
  for (const auto& [id, declaration] : earlier.counters.declarations()) counters.declare(id, declaration);
}

void AnnotationFigures::finish() {
  if (!shared_.pair_all([this](const SharedEvent& start, std::int64_t end) { end_shared(start, end); }))
    report_limit("open jobs or activities");
  if (const std::uint64_t count = shared_.unfinished(); count > 0)
    findings_.add_earlier({protocol::Code::unfinished_span, 0, "end of a job or an activity", "none", "one"}, count);
  if (const std::uint64_t count = shared_.stray_stops(); count > 0)
    findings_.add_earlier({protocol::Code::stray_end, 0, "start of a job", "none", "one"}, count);
  unfinished_spans += shared_.unfinished();
  shared_ = SharedSpans(limit_);
  counters.finish();
  std::set<std::uint32_t> undeclared;
  for (const auto& [key, durations] : activities_) {
    if (counters.declaration(key.first) == nullptr && undeclared.insert(key.first).second)
      findings_.add_earlier({protocol::Code::never_declared, 0, "counter id of an activity", std::to_string(key.first),
                             "one that this process declares"});
  }
}

std::size_t AnnotationFigures::size() const {
  // An event that waits costs a snapshot far less than a name does.
  return counters.size() + channel_spans_.entries().size() + jobs_.entries().size() + markers_.entries().size() +
         activities_.size() + shared_.size() / 16;
}

bool AnnotationFigures::saturated() const {
  const auto any = [](const auto& items, auto durations) {
    return std::ranges::any_of(items, &Durations::saturated, durations);
  };
  return any(channel_spans_.entries(), &Name::figures) || any(jobs_.entries(), &Name::figures) ||
         any(activities_, &decltype(activities_)::value_type::second);
}

void AnnotationFigures::describe_spans(mock::Timeline& timeline) const {
  struct Row {
    Durations durations;
    bool folded = false;
  };
  std::map<std::pair<std::string, Span::Kind>, Row> rows;
  for (const auto& [table, kind] :
       {std::pair(&channel_spans_, Span::Kind::channel), std::pair(&jobs_, Span::Kind::job)}) {
    for (const Name& name : table->entries()) {
      if (name.figures.count() > 0 || name.is_fold) rows[{name.name, kind}] = {name.figures, name.is_fold};
    }
  }
  for (const auto& [key, durations] : activities_)
    rows[{activity_name(key), Span::Kind::activity}].durations.merge(durations);
  // Pairing a copy keeps the final figures independent of when anyone looked.
  SharedSpans waiting = shared_;
  waiting.pair_all([&](const SharedEvent& start, std::int64_t end) {
    if (end < start.time) return;
    const auto key = start.name != nullptr
                         ? std::pair(start.name->target->name, Span::Kind::job)
                         : std::pair(activity_name({high_of(start.key), start.detail}), Span::Kind::activity);
    rows[key].durations.add(length_of(start.time, end));
  });
  for (const auto& [key, row] : rows)
    timeline.other_spans.push_back({key.first, row.durations.timing(), name_of(key.second), row.folded});
  timeline.unfinished_spans = unfinished_spans;
  timeline.open_spans = open_spans + waiting.unfinished();
}

void AnnotationFigures::describe(mock::Agent& agent, bool with_series, bool with_spans) const {
  agent.speaks = mock::Protocol::annotate;
  agent.dialect.clear();
  agent.gatord = {.accepts = true, .reason = ""};
  agent.timeline.packets = agent.packets;
  mock::Annotations& annotations =
      agent.annotations = {.threads = threads_, .visual_count = visual_count_, .is_gator_py = is_gator_py_};
  if (!with_series) return;
  counters.describe(agent);
  if (!with_spans) return;
  describe_spans(agent.timeline);
  for (const auto& marker : markers_.entries()) {
    if (marker.figures.count > 0) annotations.markers.push_back({marker.name, marker.figures.count, marker.is_fold});
  }
  std::ranges::sort(annotations.markers, {}, &mock::Marker::name);
  for (const auto& [time, visual] : visuals_) annotations.visuals.push_back(visual);
}

}  // namespace gatord::model
