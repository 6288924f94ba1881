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
  const Ended outer{span.start_ns, span.end_ns, std::hash<std::string_view>()(span.track)};
  const auto is_inside = [&](const Ended& inner) {
    return inner.channel != outer.channel && inner.start_ns >= outer.start_ns && inner.end_ns <= outer.end_ns;
  };
  std::vector<Ended>& ended = outermost_[span.thread];
  // Spans inside may overlap each other, and such time is taken off once.
  for (std::uint64_t counted_from = outer.end_ns; !ended.empty() && is_inside(ended.back()); ended.pop_back()) {
    const Ended& inner = ended.back();
    own -= std::min(inner.end_ns, counted_from) - std::min(inner.start_ns, counted_from);
    counted_from = std::min(counted_from, inner.start_ns);
    --kept_;
  }
  ended.push_back(outer);
  ++kept_;
  return own;
}

}  // namespace gatord::compare
