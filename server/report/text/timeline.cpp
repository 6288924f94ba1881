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

constexpr std::string_view timeline_off =
    "The agent sent no timeline. Arm NN sends one under `gatord-mock run --preload`, or if the application sets "
    "m_TimelineEnabled. ENABLE in a command file also turns it on, but can miss the first inference.";
constexpr std::string_view timeline_empty =
    "The timeline was on, but never described a network. Either none was loaded, or its load failed. Without "
    "--preload, "
    "Arm NN can fail to load 150 layers or more.";

Table timing_table(std::string first_column) {
  return Table({{std::move(first_column)},
                {"Backend"},
                {"Runs", Table::number},
                {"Total", Table::number},
                {"Share", Table::number},
                {"Mean", Table::number},
                {"p50", Table::number},
                {"p95", Table::number},
                {"p99", Table::number}});
}

void add_row(Table& table, const std::string& name, const std::string& backend, const Timing& timing,
             const std::string& share) {
  if (timing.count == 0) return table.add({name, backend, "0"});
  table.add({name, backend, std::to_string(timing.count), format_ns(timing.total_ns), share,
             format_ns(timing.mean_ns()), format_ns(timing.p50_ns), format_ns(timing.p95_ns),
             format_ns(timing.p99_ns)});
}

std::string network_title(const mock::Timeline& timeline, std::uint32_t number) {
  if (number == 0) return "Layers of no network";
  const mock::Network& network = timeline.networks.at(number - 1);
  return fmt::format("Network {}{}: {}", number, network.name.empty() ? "" : " (" + network.name + ")",
                     counted(network.inferences.count, "inference"));
}

}  // namespace

std::string timeline_text(const mock::Timeline& timeline, const Terminal& terminal) {
  const Timing& inferences = timeline.inferences;
  if (inferences.count + timeline.layers.size() + timeline.other_spans.size() + timeline.unfinished_spans +
          timeline.unattributed_executions ==
      0) {
    return terminal.title("Timeline: none") +
           terminal.paragraph(timeline.packets == 0 ? timeline_off : timeline_empty, 2);
  }
  std::string out = terminal.title("Timeline: " + counted(inferences.count, "inference"));
  if (inferences.count > 0) {
    out += terminal.paragraph(fmt::format("mean {}, p50 {}, p95 {}, p99 {}, max {}", format_ns(inferences.mean_ns()),
                                          format_ns(inferences.p50_ns), format_ns(inferences.p95_ns),
                                          format_ns(inferences.p99_ns), format_ns(inferences.max_ns)),
                              2);
  }
  for (auto layer = timeline.layers.begin(); layer != timeline.layers.end();) {
    const std::uint32_t network = layer->network;
    Table table = timing_table("Layer");
    for (; layer != timeline.layers.end() && layer->network == network; ++layer) {
      add_row(table, layer->name, layer->backend, layer->executions, support::format_percent(layer->share, 1));
    }
    out += terminal.title(network_title(timeline, network)) + table.render(terminal);
  }
  Table others = timing_table("Span");
  for (const mock::NamedTiming& span : timeline.other_spans) add_row(others, span.name, "", span.timing, "");
  return others.empty() ? out : out + terminal.title("Other spans") + others.render(terminal);
}

}  // namespace gatord::report
