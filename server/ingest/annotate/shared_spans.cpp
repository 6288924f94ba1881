#include "server/ingest/annotate/shared_spans.hpp"

#include <algorithm>
#include <span>

namespace gatord::ingest {

bool SharedSpans::add(const Event& event, const OnSpan& on_span) {
  waiting_.push_back(event);
  return waiting_.size() < limit_ || pair(waiting_.size() / 2, on_span);
}

bool SharedSpans::pair(std::size_t count, const OnSpan& on_span) {
  if (!std::ranges::is_sorted(waiting_, {}, &Event::time)) std::ranges::stable_sort(waiting_, {}, &Event::time);
  bool is_whole = true;
  for (const Event& event : std::span(waiting_).first(count)) {
    std::map<std::uint64_t, Event>& open = event.kind == Event::activity_switch ? activities_ : jobs_;
    if (open.size() >= limit_ && !open.contains(event.key)) {
      is_whole = false;
    } else if (event.kind != Event::activity_switch) {
      pair_job(event, on_span);
    } else if (const auto [entry, is_new] = open.try_emplace(event.key, event); !is_new) {
      Event& current = entry->second;
      if (current.detail != 0 || event.time < current.time) on_span(current, event.time);
      if (event.time >= current.time) current = event;
    }
  }
  waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<std::ptrdiff_t>(count));
  return is_whole;
}

void SharedSpans::pair_job(const Event& event, const OnSpan& on_span) {
  const auto [entry, is_new] = jobs_.try_emplace(event.key, event);
  if (is_new) return;
  Event& other = entry->second;
  const Event& start = event.kind == Event::job_start ? event : other;
  const Event& stop = event.kind == Event::job_start ? other : event;
  if (other.kind != event.kind && start.time <= stop.time) {
    on_span(start, stop.time);
    jobs_.erase(entry);
    return;
  }
  ++(other.kind == Event::job_start ? lone_starts_ : lone_stops_);
  other = event;
}

std::uint64_t SharedSpans::unfinished() const {
  const auto jobs =
      std::ranges::count_if(jobs_, [](const auto& entry) { return entry.second.kind == Event::job_start; });
  const auto activities =
      std::ranges::count_if(activities_, [](const auto& entry) { return entry.second.detail != 0; });
  return lone_starts_ + static_cast<std::uint64_t>(jobs + activities);
}

std::uint64_t SharedSpans::stray_stops() const {
  return lone_stops_ + static_cast<std::uint64_t>(std::ranges::count_if(
                           jobs_, [](const auto& entry) { return entry.second.kind == Event::job_stop; }));
}

}  // namespace gatord::ingest
