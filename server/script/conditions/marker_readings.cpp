#include <algorithm>
#include <map>
#include <utility>

#include "server/model/markers.hpp"
#include "server/script/conditions/readings.hpp"

namespace gatord::script {
namespace {

using MarkerList = std::vector<const mock::Marker*>;

FoldingNames& marker_names(Source& source) {
  if (!source.markers) source.markers.emplace(source.agent.annotations.markers);
  return *source.markers;
}

mock::Marker together(const MarkerList& markers, const mock::Annotations& annotations) {
  if (markers.size() == 1) return *markers.front();
  mock::Marker all;
  for (const mock::Marker* marker : markers) {
    all.count += marker->count;
    all.second_ns = std::min({all.second_ns, marker->second_ns, std::max(all.first_ns, marker->first_ns)});
    all.first_ns = std::min(all.first_ns, marker->first_ns);
    all.last_ns = std::max(all.last_ns, marker->last_ns);
    all.times_ns.insert(all.times_ns.end(), marker->times_ns.begin(), marker->times_ns.end());
  }
  const auto is_kin = [&](const mock::Marker* marker) { return marker->family == markers.front()->family; };
  if (!markers.empty() && std::ranges::all_of(markers, is_kin)) {
    const auto family = std::ranges::find(annotations.marker_families, markers.front()->family, &mock::Marker::name);
    if (family != annotations.marker_families.end() && family->count == all.count) return *family;
  }
  model::measure_gaps(all);
  return all;
}

Reading read_gaps(std::string name, const mock::Marker& all, const Figure& figure) {
  Reading reading{std::move(name)};
  if (all.count < 2) {
    reading.lack = "only one marker";
  } else if (all.first_ns == all.last_ns) {
    reading.lack = "timestamps that do not advance";
  } else if (figure.measure == Measure::period) {
    reading.value = all.period_ns();
  } else if (figure.measure == Measure::rate) {
    reading.value = 1e9L / all.period_ns();
  } else if (figure.measure == Measure::first_gap) {
    reading.value = all.first_gap_ns();
  } else if (all.gaps.count > 0) {
    return read_timings(reading.name, {&all.gaps}, figure, 0, "gaps");
  } else {
    reading.lack =
        "more markers than --max-entities. Their gaps are then known only if one thread sends them, and if their names "
        "differ only in numbers";
  }
  return reading;
}

Reading read_together(const mock::Agent& agent, std::string name, const MarkerList& markers, const Figure& figure) {
  Reading reading{std::move(name)};
  for (const mock::Marker* marker : markers) reading.value += real(marker->count);
  if (figure.measure != Measure::count) reading = read_gaps(reading.name, together(markers, agent.annotations), figure);
  reading.add_doubt(agent.trust(mock::Gap::Figures::markers));
  return reading;
}

Readings no_markers(Source& source, const Figure& figure, const std::string& doubt) {
  if (!doubt.empty()) return {{}, "no such name, but " + doubt};
  return absent(source.no_match("marker", figure.name, marker_names(source).all.names()));
}

}  // namespace

Readings read_marker(Source& source, const Figure& figure) {
  const mock::Agent& agent = source.agent;
  if (agent.timeline.packets == 0) return no_annotations_or_timeline(agent);
  const std::string doubt = marker_names(source).doubt_of(figure.name);
  std::map<std::string, MarkerList> by_name;
  for (const std::size_t position : marker_names(source).all.find(figure.name))
    by_name[agent.annotations.markers[position].name].push_back(&agent.annotations.markers[position]);
  if (by_name.empty()) return no_markers(source, figure, doubt);
  Readings readings;
  for (const auto& [name, markers] : by_name) {
    readings.all.push_back(read_together(agent, name, markers, figure));
    if (name != figure.name) readings.all.back().add_excess(doubt);
  }
  return readings;
}

Readings read_markers(Source& source, const Figure& figure) {
  const mock::Agent& agent = source.agent;
  if (agent.timeline.packets == 0) return no_annotations_or_timeline(agent);
  const std::string doubt = marker_names(source).doubt_of(figure.name);
  MarkerList markers;
  Names names;
  for (const std::size_t position : marker_names(source).all.find(figure.name)) {
    markers.push_back(&agent.annotations.markers[position]);
    names.emplace_back(markers.back()->name);
  }
  // A bound on time would hold for any misspelt name, so only a count can be 0.
  if (markers.empty() && figure.measure != Measure::count) return no_markers(source, figure, doubt);
  Reading reading = read_together(agent, figure.name, markers, figure);
  reading.add_excess(doubt);
  reading.details = some_of(names);
  return {{reading}, {}, markers.empty() && reading.doubt.empty()};
}

}  // namespace gatord::script
