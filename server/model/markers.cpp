#include "server/model/markers.hpp"

#include <algorithm>

#include "support/text/text.hpp"

namespace gatord::model {

void measure_gaps(mock::Marker& marker) {
  std::vector<std::int64_t>& times = marker.times_ns;
  std::ranges::sort(times);
  Durations gaps;
  for (std::size_t i = 1; i < times.size(); ++i)
    gaps.add(static_cast<std::uint64_t>(times[i]) - static_cast<std::uint64_t>(times[i - 1]));
  marker.gaps = gaps.timing();
}

Markers::Recent Markers::look_up(std::string_view text, std::int64_t time) {
  const Name& name = names_.find(text);
  if (name.index >= tallies_.size()) tallies_.resize(names_.all().size());
  const Recent found{name.text, &tallies_[name.index], name.family != &name ? &tallies_[name.family->index] : nullptr};
  for (Tally* tally : {found.tally, found.family}) {
    if (tally != nullptr && count_ <= limit_) tally->times.push_back(time);
  }
  return found;
}

void Markers::describe(mock::Annotations& annotations) const {
  for (const Name& name : names_.all()) {
    if (&name.shown() != &name || (name.members == 1 && !name.is_fold)) continue;
    const Tally& tally = tallies_[name.index];
    mock::Marker marker{name.text, tally.count, name.is_fold, name.family->text, tally.first, tally.second, tally.last};
    if (tally.gaps.count() + 1 == tally.count) marker.gaps = tally.gaps.timing();
    if (count_ <= limit_) marker.times_ns = tally.times;
    if (marker.gaps.count == 0) measure_gaps(marker);
    const bool is_family = name.members > 0 && !name.is_fold;
    (is_family ? annotations.marker_families : annotations.markers).push_back(std::move(marker));
  }
  std::ranges::sort(annotations.markers, support::NaturalOrder(), &mock::Marker::name);
  std::ranges::sort(annotations.marker_families, {}, &mock::Marker::name);
}

}  // namespace gatord::model
