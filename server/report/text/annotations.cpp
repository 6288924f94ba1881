#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>

#include "server/report/span_tree.hpp"
#include "server/report/text/text.hpp"
#include "server/report/text/time_table.hpp"
#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::report {
namespace {

using support::format_ns;
using support::Table;

constexpr const char* not_known = "?";

std::size_t shown_of(std::size_t rows, const LayerView& view) {
  constexpr std::size_t usual = 25;
  return view.all ? rows : std::min(rows, view.top > 0 ? view.top : usual);
}

std::string text_or_none(const std::string& text) { return text.empty() ? "(no text)" : text; }

std::string rate_text(long double rate) {
  return rate < 1000 ? fmt::format("{:.4g}", rate) : fmt::format("{:.0f}", rate);
}

void add_marker(TimeTable& table, const mock::Marker& marker, std::size_t depth) {
  const bool has_gaps = marker.count > 1;
  const bool has_rate = has_gaps && marker.period_ns() > 0;
  table.add({text_or_none(marker.name), std::to_string(marker.count), has_gaps ? format_ns(marker.period_ns()) : "",
             has_rate ? rate_text(1e9L / marker.period_ns()) : "", has_gaps ? format_ns(marker.first_gap_ns()) : ""},
            marker.gaps, depth);
}

/// The most frequent come first. Names that differ only in their numbers follow a row for all of them together.
std::string markers_text(const mock::Annotations& annotations, const LayerView& view, const Terminal& terminal) {
  std::map<std::string_view, std::vector<const mock::Marker*>> members;
  std::vector<const mock::Marker*> outermost;
  for (const mock::Marker& family : annotations.marker_families) {
    members[family.name];
    outermost.push_back(&family);
  }
  for (const mock::Marker& marker : annotations.markers) {
    const auto family = members.find(marker.family);
    (family != members.end() ? family->second : outermost).push_back(&marker);
  }
  std::ranges::sort(outermost, support::NaturalOrder(), &mock::Marker::name);
  std::ranges::stable_sort(outermost, std::greater(), &mock::Marker::count);

  TimeTable table({{"Marker"},
                   {"Count", Table::number},
                   {"Period", Table::number},
                   {"Rate/s", Table::number},
                   {"First", Table::number}});
  const std::size_t rows = annotations.markers.size() + annotations.marker_families.size();
  const std::size_t shown = shown_of(rows, view);
  outermost.resize(std::min(outermost.size(), shown));
  std::size_t room = shown - outermost.size();
  for (const mock::Marker* marker : outermost) {
    add_marker(table, *marker, 0);
    for (const mock::Marker* member : std::exchange(members[marker->name], {})) {
      if (room == 0) break;
      --room;
      add_marker(table, *member, 1);
    }
  }
  if (shown < rows) table.add({more_text(rows - shown)}, {});
  return rows == 0 ? "" : table.render(terminal, view.all);
}

std::string images_text(const std::vector<mock::Visual>& images, const LayerView& view, const Terminal& terminal) {
  TimeTable table({{"Text"}, {"Bytes", Table::number}});
  const std::size_t shown = shown_of(images.size(), view);
  for (std::size_t i = 0; i < shown; ++i)
    table.add({text_or_none(images[i].text), std::to_string(images[i].bytes)}, {});
  if (shown < images.size()) table.add({more_text(images.size() - shown)}, {});
  return table.render(terminal, view.all);
}

}  // namespace

std::string spans_text(const mock::Agent& agent, const Terminal& terminal, const LayerView& view) {
  constexpr std::array nouns{"Channel", "Track", "Thread"};
  const SpanTree tree = span_tree(agent, view);
  if (tree.rows.empty()) return {};
  const std::vector<mock::SpanGroup>& groups = agent.timeline.span_groups;
  const bool is_nested =
      std::ranges::any_of(groups, [](const mock::SpanGroup& group) { return !group.parents.empty(); });
  const bool has_kinds = std::ranges::any_of(agent.timeline.other_spans, [](const mock::NamedTiming& span) {
    return span.kind == "job" || span.kind == "activity";
  });
  TimeTable table(
      {{view.groups_spans() ? nouns.at(static_cast<std::size_t>(view.by) - LayerView::groups_of_layers) : "Span"},
       {"Kind"},
       {"Runs", Table::number},
       {"Total", Table::number},
       {"Own", Table::number},
       {"Mean", Table::number}});
  for (const Row& row : tree.rows) {
    const mock::Timing& timing = row.timing;
    const auto time = [&](long double ns, bool is_known) -> std::string {
      if (timing.count == 0) return "";
      return is_known ? format_ns(ns) : not_known;
    };
    const bool has_own = is_nested && !row.backend.empty();
    table.add(
        {text_or_none(row.name), has_kinds ? row.backend : "", std::to_string(timing.count),
         time(timing.total_ns, row.has_times), has_own ? time(row.own_ns.value_or(0), row.own_ns.has_value()) : "",
         time(timing.mean_ns(), row.has_times)},
        timing, row.depth);
  }
  for (const mock::NamedTiming& span : agent.timeline.other_spans) table.add_neighbour(span.name);
  if (const Row& rest = tree.rest; rest.members > 0) {
    const std::string time = rest.has_times ? format_ns(rest.timing.total_ns) : not_known;
    table.add(
        {more_text(rest.members), "", std::to_string(rest.timing.count), is_nested ? "" : time, is_nested ? time : ""},
        rest.has_times ? rest.timing : mock::Timing());
  }
  return table.render(terminal, view.all);
}

std::string annotations_text(const mock::Agent& agent, const Terminal& terminal, const LayerView& view) {
  const mock::Annotations& annotations = agent.annotations;
  std::uint64_t spans = 0;
  for (const mock::NamedTiming& span : agent.timeline.other_spans) spans += span.timing.count;
  std::uint64_t marks = 0;
  for (const mock::Marker& marker : annotations.markers) marks += marker.count;

  std::string out = terminal.title(fmt::format("Spans: {}, and {} unfinished", spans,
                                               agent.timeline.unfinished_spans + agent.timeline.open_spans)) +
                    spans_text(agent, terminal, view) + terminal.title(fmt::format("Markers: {}", marks)) +
                    markers_text(annotations, view, terminal);
  if (annotations.visuals.empty()) return out;
  return out + terminal.title(fmt::format("Images: {}", annotations.visual_count)) +
         images_text(annotations.visuals, view, terminal);
}

}  // namespace gatord::report
