#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "server/model/names.hpp"

namespace gatord::ingest {

/// Jobs and activities, whose two ends can come from different threads, and so in any order. Their events wait here,
/// and are paired in the order of their times.
class SharedSpans {
 public:
  struct Event {
    enum Kind : std::uint8_t { job_start, job_stop, activity_switch };
    Kind kind;
    std::int64_t time;
    std::uint64_t key;         ///< A view and a job, or a counter and a core.
    std::uint32_t detail = 0;  ///< A job's track, or the activity.
    std::uint32_t thread = 0;
    const model::Name* name = nullptr;  ///< Null for a job's stop, and for a switch to idle.
  };
  /// The end is before the start if that came too late to be put in order.
  using OnSpan = std::function<void(const Event& start, std::int64_t end)>;

  /// `limit` bounds the events that wait, and as many open ones again.
  explicit SharedSpans(std::size_t limit) : limit_(limit) {}

  /// False if an open span had to be given up.
  bool add(const Event& event, const OnSpan& on_span);
  bool pair_all(const OnSpan& on_span) { return pair(waiting_.size(), on_span); }

  /// These two are whole after `pair_all`.
  [[nodiscard]] std::uint64_t unfinished() const;
  [[nodiscard]] std::uint64_t stray_stops() const;
  [[nodiscard]] std::size_t size() const { return waiting_.size() + jobs_.size() + activities_.size(); }

 private:
  bool pair(std::size_t count, const OnSpan& on_span);
  void pair_job(const Event& event, const OnSpan& on_span);

  std::size_t limit_;
  std::vector<Event> waiting_;
  std::map<std::uint64_t, Event> jobs_;  ///< A start without its stop, or a stop without its start.
  std::map<std::uint64_t, Event> activities_;
  std::uint64_t lone_starts_ = 0;  ///< These two have left `jobs_`.
  std::uint64_t lone_stops_ = 0;
};

}  // namespace gatord::ingest
