#include <array>
#include <span>

#include <fmt/format.h>

#include "server/report/text/text.hpp"
#include "server/report/text/time_table.hpp"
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
  if (agent.speaks == mock::Protocol::profiler) return "The profile has no inference; see the findings.";
  if (agent.captured != mock::Captured::no && agent.timeline.packets == 0)
    return "The capture has no timeline of this agent. Arm NN sends one while a capture runs and a network is loaded.";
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

std::string layers_text(std::vector<Row> rows, LayerView::Group by, const LayerView& view, const Terminal& terminal) {
  constexpr std::array nouns{"Layer", "Kind", "Backend", "Kernel"};
  const bool summed = LayerView::sums_layers(by);
  TimeTable table({{nouns.at(static_cast<std::size_t>(by))},
                   {"Backend"},
                   {"Layers", Table::number},
                   {"Runs", Table::number},
                   {"Total", Table::number},
                   {"Share", Table::number},
                   {"Mean", Table::number}});
  const auto add = [&](const Row& row, bool is_rest) {
    const Timing& timing = row.timing;
    const bool has_run = row.has_times && (timing.count > 0 || is_rest);
    table.add({row.name, row.backend, summed ? std::to_string(row.members) : "", std::to_string(timing.count),
               has_run ? format_ns(timing.total_ns) : "", has_run ? support::format_percent(row.share, 1) : "",
               has_run && !is_rest ? format_ns(timing.mean_ns()) : ""},
              timing);
  };
  const std::size_t shown = rows_shown(rows, view);
  Row rest = sum_from(rows, shown);
  rest.name = more_text(rows.size() - shown);
  for (const Row& row : std::span(rows).subspan(shown)) table.add_neighbour(row.name);
  rows.resize(shown);
  if (view.order == LayerView::Order::execution) std::ranges::stable_sort(rows, {}, &Row::position);
  for (const Row& row : rows) add(row, false);
  if (rest.members > 0) add(rest, true);
  // Kernels differ only far into their long names.
  return table.render(terminal, view.all || by == LayerView::Group::kernel) + shapes_text(rows, terminal, view.all);
}

std::string network_title(const mock::Timeline& timeline, std::uint32_t number) {
  if (number == 0) return "Layers of no network";
  const mock::Network& network = timeline.networks.at(number - 1);
  return fmt::format("Network {}{}: {}{}", number, network.name.empty() ? "" : " (" + network.name + ")",
                     counted(network.inferences.count, "inference"),
                     network.loads > 1 ? " in " + counted(network.loads, "load") : "");
}

std::string waits_text(const Timing& waits, const Terminal& terminal) {
  if (waits.count == 0) return {};
  return terminal.paragraph("A layer on the GPU has the time of its kernels.", 2) +
         terminal.paragraph(fmt::format("{} for the GPU took {}, which is in no layer and no share.",
                                        counted(waits.count, "wait"), format_ns(waits.total_ns)),
                            2);
}

}  // namespace

std::string timeline_text(const mock::Agent& agent, const Terminal& terminal, const LayerView& view) {
  if (agent.speaks == mock::Protocol::annotate) return annotations_text(agent, terminal, view);
  if (agent.speaks == mock::Protocol::apc) return {};
  const mock::Timeline& timeline = agent.timeline;
  const Timing& inferences = timeline.inferences;
  if (inferences.count + timeline.layers.size() + timeline.other_spans.size() + timeline.unfinished_spans +
          timeline.unattributed_executions ==
      0)
    return terminal.title("Timeline: none") + terminal.paragraph(why_no_timeline(agent), 2);

  std::string out = terminal.title("Timeline: " + counted(inferences.count, "inference"));
  if (!agent.trust(mock::Gap::Figures::inference_times)) {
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
  const bool lacks_kernels = view.by == LayerView::Group::kernel && timeline.kernels.empty();
  if (lacks_kernels)
    out += terminal.paragraph("no kernels: only Arm NN's profiler times them, on CpuAcc and GpuAcc", 2);
  const LayerView::Group by = view.groups_spans() || lacks_kernels ? LayerView::Group::layer : view.by;
  for (auto& [network, rows] : layer_rows(timeline, by)) {
    out += terminal.title(network_title(timeline, network));
    if (network != 0) out += waits_text(timeline.networks.at(network - 1).gpu_waits, terminal);
    out += layers_text(std::move(rows), by, view, terminal);
  }
  return timeline.other_spans.empty() ? out : out + terminal.title("Other spans") + spans_text(agent, terminal, view);
}

}  // namespace gatord::report
