#include "server/compare/gate/nesting.hpp"

#include <algorithm>
#include <functional>
#include <string_view>

namespace gatord::compare {

std::uint64_t Nesting::own_ns(const model::Span& span) {
  std::uint64_t own = span.end_ns - span.start_ns;
  if (span.kind != model::Span::Kind::channel) return own;
  if (kept_ == most_kept) {
    for (auto& [thread, spans] : outermost_) {
      const auto older = static_cast<std::ptrdiff_t>((spans.size() + 1) / 2);
      spans.erase(spans.begin(), spans.begin() + older);
      kept_ -= static_cast<std::size_t>(older);
    }
    std::erase_if(outermost_, [](const auto& entry) { return entry.second.empty(); });
  }
  Ended outer{span.start_ns, span.end_ns, std::hash<std::string_view>()(span.track)};
  // Two that end together can be closed in either order, so one that ended just earlier may be the outer one.
  const std::uint64_t slack_ns = own / 10;
  const auto is_nested = [&](const Ended& other) {
    return other.channel != outer.channel && other.end_ns <= span.end_ns &&
           (other.start_ns >= span.start_ns || span.end_ns - other.end_ns <= slack_ns);
  };
  std::vector<Ended>& ended = outermost_[span.thread];
  // Spans inside may overlap each other, and such time is taken off once.
  for (std::uint64_t counted_from = span.end_ns; !ended.empty() && is_nested(ended.back()); ended.pop_back()) {
    const Ended& other = ended.back();
    const std::uint64_t start = std::clamp(other.start_ns, span.start_ns, counted_from);
    own -= std::clamp(other.end_ns, start, counted_from) - start;
    counted_from = start;
    outer.start_ns = std::min(outer.start_ns, other.start_ns);
    --kept_;
  }
  ended.push_back(outer);
  ++kept_;
  return own;
}

}  // namespace gatord::compare
