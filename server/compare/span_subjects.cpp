#include "server/compare/span_subjects.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "server/script/words.hpp"

namespace gatord::compare {
namespace {

using script::Words;

/// The numbers of a name that stands for many become `*`.
std::string glob_of(std::string family) {
  std::ranges::replace(family, '#', '*');
  return Words::quoted(family);
}

/// The filter for a group's lane, and that for its parent. Ids of channels can change from run to run, as threads' do.
std::array<std::string, 2> filters_of(const mock::Timeline& timeline, const mock::SpanGroup& group) {
  std::array<std::string, 2> filters;
  if (group.lane) {
    const mock::Lane& lane = timeline.lanes[*group.lane];
    if (!lane.is_channel) filters[0] = " track " + Words::quoted(lane.group + '/' + lane.label());
    if (lane.is_channel && !lane.name.empty()) filters[0] = " channel " + Words::quoted(lane.name);
  }
  if (!group.parents.empty()) filters[1] = " within " + Words::quoted(timeline.span_names[group.parents.back()].name);
  return filters;
}

}  // namespace

SpanSubjects span_subjects(const mock::Agent& agent) {
  const mock::Timeline& timeline = agent.timeline;
  SpanSubjects subjects;
  std::map<std::pair<std::string, std::size_t>, std::set<std::string>> filters_by_span;
  for (const mock::SpanGroup& group : timeline.span_groups) {
    const std::string span = "span " + Words::quoted(timeline.other_spans[group.span].name);
    const auto [lane, parent] = filters_of(timeline, group);
    if (!lane.empty()) subjects.places.insert("spans \"*\"" + lane);
    if (!parent.empty()) subjects.places.insert(span + parent);
    filters_by_span[{span, 0}].insert(lane);
    filters_by_span[{span, 1}].insert(parent);
  }
  for (const auto& [key, filters] : filters_by_span) {
    for (const std::string& filter : filters) {
      if (filters.size() > 1 && !filter.empty()) subjects.apart.insert(key.first + filter);
    }
  }
  const mock::Annotations& annotations = agent.annotations;
  const auto add_pace = [&](const mock::Marker& marker, bool is_family) {
    constexpr std::uint64_t fewest_markers = 5;
    if (marker.count < fewest_markers) return;
    const std::string subject = "markers " + (is_family ? glob_of(marker.name) : Words::quoted(marker.name));
    subjects.paces.insert(subject);
    if (marker.first_gap_ns() > 2 * marker.period_ns()) subjects.slow_starts.insert(subject);
  };
  for (const mock::Marker& family : annotations.marker_families) add_pace(family, true);
  for (const mock::Marker& marker : annotations.markers) {
    if (!std::ranges::binary_search(annotations.marker_families, marker.family, {}, &mock::Marker::name))
      add_pace(marker, marker.folded);
  }
  return subjects;
}

}  // namespace gatord::compare
