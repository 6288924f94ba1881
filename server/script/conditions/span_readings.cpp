#include <algorithm>
#include <map>
#include <utility>

#include "server/script/conditions/readings.hpp"
#include "server/script/conditions/subjects.hpp"
#include "support/text/text.hpp"

namespace gatord::script {
namespace {

using mock::Gap;

/// The spans or the markers of an agent, and the source's place for their names.
template <class Item>
struct List {
  const std::vector<Item>& items;
  std::optional<FoldingNames>& index;
  Gap::Figures figures;

  [[nodiscard]] FoldingNames& names() const {
    if (index) return *index;
    Names all;
    Names folded;
    for (const Item& item : items) {
      all.emplace_back(item.name);
      if (item.folded) folded.emplace_back(item.name);
    }
    index = FoldingNames{NameIndex(std::move(all)), NameIndex(std::move(folded))};
    return *index;
  }
};

List<mock::NamedTiming> spans_of(Source& source) {
  return {source.agent.timeline.other_spans, source.spans, Gap::Figures::spans};
}

List<mock::Marker> markers_of(Source& source) {
  return {source.agent.annotations.markers, source.markers, Gap::Figures::markers};
}

/// A pattern with a number in it may mean only some of the names that were folded into one.
std::string folding_doubt(NameIndex& folded, std::string_view pattern) {
  if (pattern.find_first_of("0123456789?") == std::string_view::npos) return {};
  std::string loose = support::without_numbers(pattern);
  std::ranges::replace(loose, '?', '*');
  std::ranges::replace(loose, '#', '*');
  const Positions alike = folded.find_in_any_case(loose);
  if (alike.empty()) return {};
  return "names like it are counted together, as " + protocol::excerpt(folded.names()[alike.back()]);
}

/// The spans or markers that a pattern means.
template <class Item>
struct Matches {
  Matches(const List<Item>& list, std::string_view pattern) : doubt(folding_doubt(list.names().folded, pattern)) {
    for (const std::size_t position : list.names().all.find(pattern)) {
      const Item& item = list.items[position];
      by_name[item.name].push_back(&item);
      names.emplace_back(item.name);
    }
  }

  Names names;
  std::map<std::string, std::vector<const Item*>> by_name;
  std::string doubt;
};

Readings no_annotations_or_timeline(const mock::Agent& agent) {
  return absent(agent.speaks == mock::Protocol::pipe ? no_timeline(agent) : "a process that sent no annotation");
}

Reading read_spans_of(const std::string& name, const std::vector<const mock::NamedTiming*>& spans,
                      const Figure& figure) {
  std::vector<const mock::Timing*> timings;
  timings.reserve(spans.size());
  for (const mock::NamedTiming* span : spans) timings.push_back(&span->timing);
  return read_timings(name, timings, figure, 0, "spans");
}

Reading read_markers_of(const std::string& name, const std::vector<const mock::Marker*>& markers,
                        const Figure& /*figure*/) {
  Reading reading{name};
  for (const mock::Marker* marker : markers) reading.value += real(marker->count);
  return reading;
}

template <class Item, class Read>
Readings read_each(Source& source, const Figure& figure, const List<Item>& list, Read read) {
  if (source.agent.timeline.packets == 0) return no_annotations_or_timeline(source.agent);
  const Matches<Item> matches(list, figure.name);
  if (matches.names.empty() && !matches.doubt.empty()) return {{}, "no such name, but " + matches.doubt};
  if (matches.names.empty())
    return absent(source.no_match(figure.subject->word, figure.name, list.names().all.names()));
  Readings readings;
  for (const auto& [name, alike] : matches.by_name) {
    Reading& reading = readings.all.emplace_back(read(name, alike, figure));
    reading.add_doubt(source.agent.find_gap(list.figures));
    if (name != figure.name) reading.add_doubt(matches.doubt);
  }
  return readings;
}

template <class Item, class Read>
Readings read_sum(Source& source, const Figure& figure, const List<Item>& list, Read read) {
  const mock::Agent& agent = source.agent;
  if (agent.timeline.packets == 0) return no_annotations_or_timeline(agent);
  const Matches<Item> matches(list, figure.name);
  std::vector<const Item*> all;
  for (const auto& [name, alike] : matches.by_name) all.insert(all.end(), alike.begin(), alike.end());
  Reading reading = read(figure.name, all, figure);
  const bool has_run =
      agent.timeline.other_spans.size() + agent.timeline.inferences.count + agent.annotations.markers.size() > 0;
  // A bound on time would hold for any misspelt name, so only a count can be 0.
  if (figure.measure == Measure::count && has_run) reading.lack.clear();
  if (all.empty() && figure.kind == Kind::time && matches.doubt.empty())
    return absent(source.no_match("span", figure.name, list.names().all.names()));
  reading.add_doubt(agent.find_gap(list.figures));
  reading.add_doubt(matches.doubt);
  reading.details = some_of(matches.names);
  return {{reading}, {}, all.empty() && reading.doubt.empty()};
}

}  // namespace

Readings read_span(Source& source, const Figure& figure) {
  return read_each(source, figure, spans_of(source), read_spans_of);
}
Readings read_spans(Source& source, const Figure& figure) {
  return read_sum(source, figure, spans_of(source), read_spans_of);
}
Readings read_marker(Source& source, const Figure& figure) {
  return read_each(source, figure, markers_of(source), read_markers_of);
}
Readings read_markers(Source& source, const Figure& figure) {
  return read_sum(source, figure, markers_of(source), read_markers_of);
}

Readings read_unfinished(Source& source, const Figure& /*figure*/) {
  const mock::Agent& agent = source.agent;
  if (agent.timeline.packets == 0) return no_annotations_or_timeline(agent);
  Reading reading{"", real(agent.timeline.unfinished_spans + agent.timeline.open_spans)};
  for (const Gap::Figures figures : {Gap::Figures::layers, Gap::Figures::inferences, Gap::Figures::spans})
    reading.add_doubt(agent.find_gap(figures));
  if (const mock::Finding* first = agent.find_finding("unfinished-span")) reading.details = first->message();
  return {{reading}};
}

}  // namespace gatord::script
