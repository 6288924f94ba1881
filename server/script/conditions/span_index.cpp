#include "server/script/conditions/span_index.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "support/text/text.hpp"

namespace gatord::script {

std::string FoldingNames::doubt_of(std::string_view pattern) {
  if (pattern.find_first_of("0123456789?") == std::string_view::npos) return {};
  std::string loose = support::without_numbers(pattern);
  std::ranges::replace(loose, '?', '*');
  std::ranges::replace(loose, '#', '*');
  const Positions alike = folded_.find_in_any_case(loose);
  if (alike.empty()) return {};
  return "names like it are counted together, as " + protocol::excerpt(folded_.names()[alike.back()]);
}

SpanIndex::SpanIndex(const mock::Agent& agent)
    : spans(agent.timeline.other_spans),
      parents(agent.timeline.span_names),
      agent_(agent),
      groups_(agent.timeline.other_spans.size()) {
  for (const mock::SpanGroup& group : agent.timeline.span_groups) groups_[group.span].push_back(&group);
}

std::vector<SpanIndex::Value> SpanIndex::values_of(const mock::SpanGroup& group, Facet facet) {
  if (facet == of_parent) return {group.parents.begin(), group.parents.end()};
  if (facet == of_thread && group.thread) return {*group.thread};
  if (facet != of_thread && group.lane) return {*group.lane};
  return {};
}

SpanIndex::FacetIndex& SpanIndex::index_of(Facet facet) {
  std::optional<FacetIndex>& index = facets_.at(facet);
  if (index) return *index;
  struct List {
    std::vector<std::string> names;
    std::vector<Value> values;
    void add(std::string name, Value value) {
      names.push_back(std::move(name));
      values.push_back(value);
    }
  };
  List first;
  List other;
  const mock::Timeline& timeline = agent_.timeline;
  if (facet == of_parent) {
    for (Value i = 0; i < timeline.span_names.size(); ++i) first.add(timeline.span_names[i].name, i);
  } else if (facet == of_thread) {
    std::set<Value> threads;
    for (const mock::SpanGroup& group : timeline.span_groups) {
      if (group.thread) threads.insert(*group.thread);
    }
    for (const auto& [thread, name] : agent_.thread_names) threads.insert(thread);
    for (const Value thread : threads) {
      const auto named = agent_.thread_names.find(thread);
      first.add(named != agent_.thread_names.end() ? named->second : std::to_string(thread), thread);
      other.add(std::to_string(thread), thread);
    }
  } else {
    for (Value i = 0; i < timeline.lanes.size(); ++i) {
      const mock::Lane& lane = timeline.lanes[i];
      if (lane.is_channel != (facet == of_channel)) continue;
      first.add(lane.name.empty() ? std::to_string(lane.number) : lane.name, i);
      other.add(std::to_string(lane.number), i);
      other.add(lane.is_channel ? lane.label() : lane.group + '/' + lane.label(), i);
      if (!lane.is_channel) other.add(lane.title(), i);
    }
  }
  return index.emplace(FacetIndex{NameIndex::owning(std::move(first.names)), NameIndex::owning(std::move(other.names)),
                                  std::move(first.values), std::move(other.values)});
}

std::string SpanIndex::words_for(Facet facet, Value value) const {
  if (facet == of_parent) return fmt::format(" within \"{}\"", agent_.timeline.span_names[value].name);
  if (facet == of_thread) {
    const auto named = agent_.thread_names.find(value);
    if (named == agent_.thread_names.end()) return fmt::format(" on thread {}", value);
    return fmt::format(" on thread {} ({})", protocol::excerpt(named->second), value);
  }
  const mock::Lane& lane = agent_.timeline.lanes[value];
  if (lane.is_channel && lane.name.empty()) return " on " + lane.label();
  return fmt::format(" on {} \"{}\"", facet_words.at(facet), lane.is_channel ? lane.name : lane.title());
}

SpanIndex::Matches SpanIndex::find(Facet facet, const std::string& pattern) {
  FacetIndex& index = index_of(facet);
  Matches matches;
  const auto add = [&](const Positions& positions, const std::vector<Value>& values) {
    for (const std::size_t position : positions) matches[values[position]] = words_for(facet, values[position]);
  };
  add(index.names.find(pattern), index.values);
  add(matches.empty() ? index.other_names.find(pattern) : index.other_names.find_equal(pattern), index.other_values);
  return matches;
}

}  // namespace gatord::script
