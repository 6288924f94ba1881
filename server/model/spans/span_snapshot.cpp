// What SpanTable says of itself: rows that have turned out to be the same are put together.

#include <tuple>

#include "server/model/spans/span_table.hpp"
#include "support/text/text.hpp"

namespace gatord::model {
namespace {

using Figures = mock::Gap::Figures;

struct Sum {
  Durations whole;
  std::uint64_t own_ns = 0;
  bool has_times = true;

  [[nodiscard]] mock::Timing timing() const { return has_times ? whole.timing() : mock::Timing{whole.count()}; }
};

/// Gives each key its place in the order of the map.
template <class Map>
void number(Map& map) {
  std::uint32_t next = 0;
  for (auto& [key, place] : map) place = next++;
}

}  // namespace

std::string_view SpanTable::doubt_of(const Name& name) const {
  auto found = withheld_.find(name.family);
  if (found == withheld_.end()) found = withheld_.find(nullptr);
  return found == withheld_.end() ? std::string_view() : found->second;
}

std::vector<std::vector<const Name*>> SpanTable::shown_paths() const {
  std::vector<std::vector<const Name*>> shown(paths_.size());
  for (std::size_t i = 1; i < paths_.size() && keeps(parents); ++i) {
    const auto& [parent, last, guess] = paths_[i];
    const Name* name = keeps(numbers_of_parents) ? &last->shown() : last->family;
    shown[i] = shown[parent];
    const bool is_repeat = !shown[i].empty() && shown[i].back() == name;
    if (!is_repeat && !guesses_[guess].had_ended && doubt_of(*name).empty()) shown[i].push_back(name);
  }
  return shown;
}

void SpanTable::add_gaps(const std::vector<std::vector<const Name*>>& paths, std::vector<mock::Gap>& gaps) const {
  constexpr const char* too_many = "there are too many to keep apart (--max-entities)";
  if (!keeps(threads)) add_gap(gaps, {Figures::span_threads, too_many});
  if (!keeps(lanes)) add_gap(gaps, {Figures::span_lanes, too_many});
  if (!keeps(parents)) add_gap(gaps, {Figures::span_parents, "they are too many, too deep or too tangled to keep"});
  if (!keeps(own_times) || (!keeps(parents) && !withheld_.empty()))
    add_gap(gaps, {Figures::own_times, "it is not known which spans lie inside which"});
  for (const Row& row : rows_) {
    const std::string_view doubt = doubt_of(*row.name);
    if (doubt.empty()) continue;
    add_gap(gaps, {Figures::span_times, std::string(doubt), {{row.name->shown().text, ""}}});
    for (const Name* parent : paths[row.path])
      add_gap(gaps, {Figures::own_times, "the time of a span inside is not known", {{parent->text, ""}}});
  }
}

void SpanTable::describe(mock::Agent& agent) const {
  mock::Timeline& timeline = agent.timeline;
  const std::vector<std::vector<const Name*>> paths = shown_paths();
  add_gaps(paths, agent.gaps);

  std::map<std::string_view, std::uint32_t, support::NaturalOrder> names;
  std::set<std::string_view> folds;
  std::map<mock::Lane, std::uint32_t> lanes_used;
  const auto note = [&](const Name& name) {
    names[name.text];
    if (name.is_fold || name.members > 0) folds.insert(name.text);
  };
  for (const std::vector<const Name*>& path : paths) {
    if (!path.empty()) note(*path.back());
  }
  const bool has_lanes = lane_of && keeps(lanes);
  for (const Row& row : rows_) {
    note(row.name->shown());
    if (has_lanes) lanes_used[lane_of(row.place)];
  }
  for (const mock::Lane& lane : named_lanes) lanes_used[lane];
  number(names);
  number(lanes_used);
  for (const auto& [text, place] : names) timeline.span_names.push_back({std::string(text), folds.contains(text)});
  for (const auto& [lane, place] : lanes_used) timeline.lanes.push_back(lane);

  using Facts = std::tuple<std::vector<std::uint32_t>, std::optional<std::uint32_t>, std::optional<std::uint64_t>>;
  std::map<std::pair<std::uint32_t, Span::Kind>, std::pair<Sum, std::map<Facts, Sum>>> sums;
  for (const Row& row : rows_) {
    if (row.whole.count() == 0) continue;
    Facts facts;
    auto& [outer, lane, thread] = facts;
    for (const Name* parent : paths[row.path]) outer.push_back(names.at(parent->text));
    if (has_lanes) lane = lanes_used.at(lane_of(row.place));
    if (keeps(threads)) thread = row.place.thread;
    auto& [all, groups] = sums[{names.at(row.name->shown().text), row.place.kind}];
    for (Sum* sum : {&all, &groups[facts]}) {
      sum->whole.merge(row.whole);
      sum->has_times = doubt_of(*row.name).empty();
      if (sum->has_times) sum->own_ns += row.own_ns;
    }
  }
  for (const auto& [key, sum] : sums) {
    const auto& [all, groups] = sum;
    const mock::SpanName& name = timeline.span_names[key.first];
    const auto span = static_cast<std::uint32_t>(timeline.other_spans.size());
    const mock::Timing timing = all.timing();
    timeline.other_spans.push_back({name.name, timing, name_of(key.second), name.folded, all.own_ns});
    for (const auto& [facts, group] : groups) {
      const auto& [outer, lane, thread] = facts;
      timeline.span_groups.push_back(
          {span, lane, thread, outer, groups.size() == 1 ? timing : group.timing(), group.own_ns});
    }
  }
}

}  // namespace gatord::model
