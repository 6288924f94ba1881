#include <array>
#include <set>

#include <fmt/format.h>

#include "server/report/text/text.hpp"
#include "support/terminal/table.hpp"
#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::report {
namespace {

using mock::Timing;
using support::counted;
using support::format_ns;
using support::Table;

std::string_view why_no_timeline(const mock::Agent& agent) {
  const bool is_armnn = !agent.release.empty();
  if (agent.timeline.packets > 0) {
    return is_armnn && !agent.preparation
               ? "The timeline was on, but never described a network. Either none was loaded, or its load failed. "
                 "Without the preload library, Arm NN can fail to load 150 layers or more."
               : "The timeline was on, but never described a network. Either none was loaded, or its load failed.";
  }
  if (!agent.has_directory)
    return "The agent sent no timeline and no directory. It sends them once it is acknowledged.";
  return "The agent sent no timeline. Arm NN sends one under the preload library of `gatord-mock run`, or if the "
         "application sets "
         "m_TimelineEnabled. ENABLE in a command file also turns it on, but can miss the first inference.";
}

std::string rows_text(std::vector<Row> rows, const std::string& noun, const LayerView& view, const Terminal& terminal) {
  const std::size_t shown = view.all       ? rows.size()
                            : view.top > 0 ? std::min(view.top, rows.size())
                                           : rows_that_matter(rows);
  const Row rest = sum_from(rows, shown);
  const std::size_t left_out = rows.size() - shown;
  rows.resize(shown);
  if (view.order == LayerView::Order::execution) std::ranges::stable_sort(rows, {}, &Row::position);

  const bool summed = view.by != LayerView::Group::layer;
  Table table({{noun},
               {noun == "Span" ? "Kind" : "Backend"},
               {"Layers", Table::number},
               {"Runs", Table::number},
               {"Total", Table::number},
               {"Share", Table::number},
               {"Mean", Table::number},
               {"p50", Table::number},
               {"p95", Table::number},
               {"p99", Table::number}});
  constexpr std::size_t other_columns = 78;
  const std::size_t name_width =
      std::clamp<std::size_t>(terminal.width == 0 ? 120 : terminal.width, other_columns + 28, other_columns + 60) -
      other_columns;
  std::set<std::string> names;
  for (const Row& row : rows) {
    const std::string whole = support::printable(row.name);
    std::string name = view.all ? whole : support::shorten(whole, name_width);
    // Names can differ only in the part that is left out.
    if (name != whole && !names.insert(name).second)
      name = fmt::format("{} #{}", support::shorten(whole, name_width - 7), row.position);
    const Timing& timing = row.timing;
    const auto time = [&](long double ns, bool known = true) { return timing.count > 0 && known ? format_ns(ns) : ""; };
    table.add({name, row.backend, summed ? std::to_string(row.members) : "", std::to_string(timing.count),
               time(timing.total_ns), timing.count > 0 && noun != "Span" ? support::format_percent(row.share, 1) : "",
               time(timing.mean_ns()), time(timing.p50_ns, !summed), time(timing.p95_ns, !summed),
               time(timing.p99_ns, !summed)});
  }
  if (left_out > 0) {
    table.add({fmt::format("{} more (see --all)", left_out), "", summed ? std::to_string(rest.members) : "",
               std::to_string(rest.timing.count), format_ns(rest.timing.total_ns),
               noun != "Span" ? support::format_percent(rest.share, 1) : ""});
  }
  return table.render(terminal);
}

std::string network_title(const mock::Timeline& timeline, std::uint32_t number) {
  if (number == 0) return "Layers of no network";
  const mock::Network& network = timeline.networks.at(number - 1);
  return fmt::format("Network {}{}: {}{}", number, network.name.empty() ? "" : " (" + network.name + ")",
                     counted(network.inferences.count, "inference"),
                     network.loads > 1 ? " in " + counted(network.loads, "load") : "");
}

std::string spans_text(const mock::Timeline& timeline, const LayerView& view, const Terminal& terminal) {
  std::vector<Row> spans = span_rows(timeline);
  return spans.empty() ? "" : rows_text(std::move(spans), "Span", {view.top, view.all}, terminal);
}

/// The first rows of a table with a name and a number.
std::string counts_text(std::vector<std::pair<std::string, std::uint64_t>> rows, Table table, const LayerView& view,
                        const Terminal& terminal) {
  const std::size_t shown = view.all ? rows.size() : std::min(rows.size(), view.top > 0 ? view.top : std::size_t{25});
  for (std::size_t i = 0; i < shown; ++i)
    table.add({rows[i].first.empty() ? "(no text)"
               : view.all            ? rows[i].first
                                     : support::shorten(support::printable(rows[i].first), 60),
               std::to_string(rows[i].second)});
  return (table.empty() ? "" : table.render(terminal)) +
         (shown < rows.size() ? terminal.paragraph(fmt::format("{} more (see --all)", rows.size() - shown), 2) : "");
}

std::string annotations_text(const mock::Agent& agent, const LayerView& view, const Terminal& terminal) {
  const mock::Annotations& annotations = agent.annotations;
  std::uint64_t spans = 0;
  for (const mock::NamedTiming& span : agent.timeline.other_spans) spans += span.timing.count;
  std::uint64_t marks = 0;
  std::vector<std::pair<std::string, std::uint64_t>> markers;
  for (const mock::Marker& marker : annotations.markers)
    marks += markers.emplace_back(marker.name, marker.count).second;
  std::ranges::stable_sort(markers, std::greater(), [](const auto& row) { return row.second; });
  std::vector<std::pair<std::string, std::uint64_t>> images;
  images.reserve(annotations.visuals.size());
  for (const mock::Visual& visual : annotations.visuals) images.emplace_back(visual.text, visual.bytes);

  std::string out = terminal.title(fmt::format("Spans: {}, and {} unfinished", spans,
                                               agent.timeline.unfinished_spans + agent.timeline.open_spans)) +
                    spans_text(agent.timeline, view, terminal) + terminal.title(fmt::format("Markers: {}", marks)) +
                    counts_text(std::move(markers), Table({{"Marker"}, {"Count", Table::number}}), view, terminal);
  if (images.empty()) return out;
  return out + terminal.title(fmt::format("Images: {}", annotations.visual_count)) +
         counts_text(std::move(images), Table({{"Text"}, {"Bytes", Table::number}}), view, terminal);
}

}  // namespace

std::string timeline_text(const mock::Agent& agent, const Terminal& terminal, const LayerView& view) {
  if (agent.speaks == mock::Protocol::annotate) return annotations_text(agent, view, terminal);
  const mock::Timeline& timeline = agent.timeline;
  const Timing& inferences = timeline.inferences;
  if (inferences.count + timeline.layers.size() + timeline.other_spans.size() + timeline.unfinished_spans +
          timeline.unattributed_executions ==
      0)
    return terminal.title("Timeline: none") + terminal.paragraph(why_no_timeline(agent), 2);

  std::string out = terminal.title("Timeline: " + counted(inferences.count, "inference"));
  if (agent.find_gap(mock::Gap::Figures::inference_times) != nullptr) {
    out += terminal.paragraph("their times are not known; see the findings", 2);
  } else if (inferences.count > 0) {
    out += terminal.paragraph(fmt::format("mean {}, p50 {}, p95 {}, p99 {}, max {}", format_ns(inferences.mean_ns()),
                                          format_ns(inferences.p50_ns), format_ns(inferences.p95_ns),
                                          format_ns(inferences.p99_ns), format_ns(inferences.max_ns)),
                              2);
  }
  if (timeline.unattributed_executions > 0)
    out += terminal.paragraph(
        counted(timeline.unattributed_executions, "execution") + " of no known layer, which the shares leave out", 2);
  constexpr std::array nouns{"Layer", "Kind", "Backend"};
  for (auto& [network, rows] : layer_rows(timeline, view.by)) {
    out += terminal.title(network_title(timeline, network)) +
           rows_text(std::move(rows), nouns.at(static_cast<std::size_t>(view.by)), view, terminal);
  }
  return timeline.other_spans.empty() ? out
                                      : out + terminal.title("Other spans") + spans_text(timeline, view, terminal);
}

}  // namespace gatord::report
