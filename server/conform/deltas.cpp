#include "server/conform/deltas.hpp"

namespace gatord::conform {

void Deltas::add(const protocol::CaptureView& capture) {
  for (std::size_t i = 0; i < capture.size(); ++i) {
    const auto [uid, value] = capture[i];
    const auto* entry = directory_.counter(uid);
    if (entry == nullptr || entry->counter->counter_class != protocol::CounterClass::delta) continue;
    const Course start{.first = value, .last = value, .first_ns = capture.timestamp_ns};
    const auto [place, is_first] = courses_.try_emplace(uid, start);
    Course& course = place->second;
    // A total that is cut to 32 bits goes on rising through its wraps.
    const auto step = static_cast<std::int32_t>(value - course.last);
    ++course.samples;
    course.rises += step > 0 ? 1 : 0;
    course.falls += step < 0 ? 1 : 0;
    course.last = value;
    course.last_ns = capture.timestamp_ns;
    if (!is_first) course.sum += value;
  }
}

double Deltas::rate_of(protocol::Uid uid) const {
  const auto found = courses_.find(uid);
  return found == courses_.end() ? 0 : found->second.rate();
}

std::optional<protocol::Uid> Deltas::find_rising(std::uint64_t rises) const {
  for (const auto& [uid, course] : courses_) {
    if (course.falls == 0 && course.rises >= rises) return uid;
  }
  return std::nullopt;
}

}  // namespace gatord::conform
