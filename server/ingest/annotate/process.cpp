#include "server/ingest/annotate/process.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include <fmt/format.h>

namespace gatord::ingest {
namespace {

namespace annotate = protocol::annotate;
using SharedEvent = SharedSpans::Event;

std::string unnamed_activity(std::uint32_t counter, std::size_t activity) {
  return fmt::format("activity {} of counter {}", activity, counter);
}

void add_shared_span(model::SpanTable& table, const SharedEvent& start, std::int64_t end) {
  if (!table.check_order(start.time, end)) return;
  const bool is_job = start.kind != SharedEvent::activity_switch;
  const model::Place place{is_job ? model::Span::Kind::job : model::Span::Kind::activity, start.thread,
                           is_job ? pair_key(high_of(start.key), start.detail) : start.key};
  table.add(table.row(*start.name, place), place,
            {static_cast<std::uint64_t>(start.time), static_cast<std::uint64_t>(end)}, {}, start.key);
}

SharedSpans::OnSpan adding_to(model::SpanTable& table) { return std::bind_front(add_shared_span, std::ref(table)); }

}  // namespace

protocol::Metadata annotation_metadata(std::uint32_t pid, const std::string& process_name,
                                       const annotate::Greeting* greeting) {
  const bool is_gator_py = greeting != nullptr && greeting->is_gator_py;
  return {.pid = pid,
          .info = is_gator_py ? "gator.py's call stacks" : "Streamline annotations",
          .software_version = greeting == nullptr || is_gator_py ? "" : fmt::format("version {}", greeting->version),
          .process_name = process_name.empty() ? mock::unnamed_process : process_name};
}

AnnotatingProcess::AnnotatingProcess(model::AgentModel& model)
    : counters(model),
      lane_names(model.limits().max_entities),
      model_(model),
      spans_(model.spans()),
      limit_(model.limits().max_entities),
      shared_(limit_) {
  model.speak_other_protocol(mock::Protocol::annotate);
  model.update_directory = [this] { counters.update_directory(); };
  model.add_held_spans = [this](model::SpanTable& draft) { add_held_spans(draft); };
  spans_.lane_of = [this](const model::Place& place) { return lane_names.lane_of(place, counters); };
}

AnnotatingProcess::~AnnotatingProcess() {
  model_.update_directory = nullptr;
  model_.add_held_spans = nullptr;
  spans_.lane_of = nullptr;
}

void AnnotatingProcess::foresee(const AnnotatingProcess& earlier) {
  counters.foresee(earlier.counters);
  lane_names = earlier.lane_names;
  steps_ = earlier.steps_;
  spans_.foresee(earlier.model_.snapshot());
}

Channels& AnnotatingProcess::add_thread(Connection connection, std::uint32_t thread) {
  if (thread_ids_.contains(thread)) {
    model_.findings.add_earlier({protocol::Code::thread_reconnected, 0, "thread id", std::to_string(thread), "any"});
  } else {
    if (thread_ids_.size() < limit_) thread_ids_.insert(thread);
    ++model_.annotations.threads;
  }
  auto steps = steps_.extract(connection);
  return threads_.try_emplace(connection, spans_, thread, limit_, steps ? steps.mapped() : std::set<Channels::Id>())
      .first->second;
}

void AnnotatingProcess::end_thread(Connection connection) {
  std::set<Channels::Id> steps = threads_.extract(connection).mapped().finish();
  steps_kept_ += steps.size();
  if (!steps.empty() && steps_kept_ <= limit_) steps_.emplace(connection, std::move(steps));
}

void AnnotatingProcess::declare(const annotate::Counter& counter) {
  const AnnotatedCounters::Declaration* declaration = counters.declare(counter);
  if (declaration == nullptr || undeclared_activities_.erase(counter.id) == 0) return;
  for (std::size_t i = 0; i < declaration->activities.size(); ++i)
    spans_.names().rename(unnamed_activity(counter.id, i + 1), declaration->activities[i]);
}

void AnnotatingProcess::add_visual(const annotate::Visual& visual) {
  constexpr std::size_t most_listed = 1024;
  constexpr std::size_t longest_text = 256;
  std::vector<mock::Visual>& visuals = model_.annotations.visuals;
  const auto time = static_cast<std::uint64_t>(visual.time);
  ++model_.annotations.visual_count;
  visuals.insert(std::ranges::upper_bound(visuals, time, {}, &mock::Visual::timestamp_ns),
                 {time, std::string(visual.text.substr(0, longest_text)), visual.image_size});
  if (visuals.size() > most_listed) visuals.pop_back();
}

void AnnotatingProcess::add_job(const annotate::Job& job, std::uint32_t thread) {
  std::int64_t end = 0;
  if (__builtin_add_overflow(job.time, job.duration, &end)) end = INT64_MIN;
  if (!spans_.check_order(job.time, end)) return;
  const model::Place place{model::Span::Kind::job, thread, pair_key(job.view, job.track)};
  spans_.add(spans_.find(job.text, place), place,
             {static_cast<std::uint64_t>(job.time), static_cast<std::uint64_t>(end)}, job.text,
             pair_key(job.view, job.job));
}

void AnnotatingProcess::start_job(const annotate::JobStart& start, std::uint32_t thread) {
  add_shared({SharedEvent::job_start, start.time, pair_key(start.view, start.job), start.track, thread,
              &spans_.names().find(start.text)});
}

void AnnotatingProcess::stop_job(const annotate::JobStop& stop) {
  add_shared({SharedEvent::job_stop, stop.time, pair_key(stop.view, stop.job)});
}

void AnnotatingProcess::switch_activity(const annotate::ActivitySwitch& change, std::uint32_t thread) {
  SharedEvent event{SharedEvent::activity_switch, change.time, pair_key(change.counter, change.core), change.activity,
                    thread};
  const AnnotatedCounters::Declaration* counter = counters.declaration(change.counter);
  if (change.activity == 0) return add_shared(event);
  if (counter == nullptr && undeclared_activities_.size() < limit_) undeclared_activities_.insert(change.counter);
  if (counter != nullptr && change.activity <= counter->activities.size())
    event.name = &spans_.names().find(counter->activities[change.activity - 1]);
  else
    event.name = &spans_.names().find(unnamed_activity(change.counter, change.activity));
  add_shared(event);
}

void AnnotatingProcess::add_shared(const SharedEvent& event) {
  if (!shared_.add(event, adding_to(spans_))) report_limit();
  spans_.waiting = shared_.size();
}

void AnnotatingProcess::report_limit() {
  model_.findings.add_timeline_limit("open jobs or activities", limit_, {model::Findings::Figures::spans});
}

void AnnotatingProcess::add_held_spans(model::SpanTable& draft) const {
  for (const auto& [connection, channels] : threads_) channels.add_to(draft);
  SharedSpans waiting = shared_;
  waiting.pair_all(adding_to(draft));
  draft.unfinished += waiting.unfinished();
  lane_names.list(draft.named_lanes);
}

void AnnotatingProcess::finish() {
  model::Findings& findings = model_.findings;
  if (!shared_.pair_all(adding_to(spans_))) report_limit();
  if (const std::uint64_t count = shared_.unfinished(); count > 0)
    findings.add_earlier({protocol::Code::unfinished_span, 0, "end of a job or an activity", "none", "one"}, count);
  if (const std::uint64_t count = shared_.stray_stops(); count > 0)
    findings.add_earlier({protocol::Code::stray_end, 0, "start of a job", "none", "one"}, count);
  spans_.unfinished += shared_.unfinished();
  shared_ = SharedSpans(limit_);
  counters.finish();
  for (const std::uint32_t id : undeclared_activities_)
    findings.add_earlier({protocol::Code::never_declared, 0, "counter id of an activity", std::to_string(id),
                          "one that this process declares"});
  model_.finish();
}

}  // namespace gatord::ingest
