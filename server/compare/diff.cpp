#include "server/compare/diff.hpp"

#include <cmath>
#include <map>

#include <fmt/format.h>

#include "gatord/protocol/directory_index.hpp"
#include "server/compare/structure.hpp"
#include "server/script/conditions/counter_figures.hpp"
#include "support/terminal/table.hpp"
#include "support/text/units.hpp"

namespace gatord::compare {
namespace {

using mock::Agent;
using protocol::DirectoryIndex;
using support::Table;

struct Figure {
  long double value = 0;
  bool is_time = false;
  bool whole = true;  ///< Otherwise it cannot be compared.
};
/// By name and measure.
using Figures = std::map<std::pair<std::string, std::string>, Figure>;

/// The sum of a gauge's samples only says how long the run was, so absolute counters are compared by their mean.
Figures counter_figures(const Agent& agent, const DirectoryIndex& index, const CounterNames& names) {
  using Kind = mock::Gap::Figures;
  Figures figures;
  const std::vector<script::CounterFigures> counters = script::counter_figures(agent);
  for (std::size_t i = 0; i < counters.size(); ++i) {
    const script::CounterFigures& counter = counters[i];
    const mock::Series& series = counter.names;
    if (counter.samples == 0) continue;
    const std::string name =
        i < index.counters().size() ? names.of(index.counters()[i], index) : series.category + '/' + series.label();
    const bool whole = static_cast<bool>(agent.trust(Kind::counter_sums, series.name, series.category));
    if (whole && !agent.trust(Kind::counter_totals, series.name, series.category))
      figures[{name, "last"}] = {counter.last, false, whole};
    else if (series.counter_class == protocol::CounterClass::delta)
      figures[{name, "total"}] = {counter.total, false, whole};
    else
      figures[{name, "mean"}] = {counter.total / static_cast<long double>(counter.samples), false, whole};
  }
  return figures;
}

Figures timeline_figures(const Agent& agent) {
  using Kind = mock::Gap::Figures;
  const auto whole = [&](Kind kind, std::optional<std::string_view> name = {}) {
    return static_cast<bool>(agent.trust(kind, name));
  };
  Figures figures;
  const auto add = [&](const std::string& name, const mock::Timing& timing, bool counted, bool timed) {
    if (timing.count == 0) return;
    figures[{name, "count"}] = {static_cast<long double>(timing.count), false, counted};
    figures[{name, "mean time"}] = {timing.mean_ns(), true, counted && timed && timing.total_ns != UINT64_MAX};
  };
  add("inferences", agent.timeline.inferences, whole(Kind::inferences), whole(Kind::inference_times));
  for (const mock::NamedTiming& layer : agent.timeline.layers_by_name)
    add("layer " + layer.name, layer.timing, whole(Kind::layers, layer.name), true);
  if (agent.speaks == mock::Protocol::annotate) {
    for (const mock::NamedTiming& span : agent.timeline.other_spans)
      add(fmt::format("{} span {}", span.kind, span.name), span.timing, whole(Kind::spans),
          whole(Kind::span_times, span.name));
    for (const mock::Marker& marker : agent.annotations.markers)
      figures[{"marker " + marker.name, "count"}] = {static_cast<long double>(marker.count), false,
                                                     whole(Kind::markers)};
    figures[{"unfinished spans", "count"}] = {static_cast<long double>(agent.timeline.unfinished_spans), false,
                                              whole(Kind::spans)};
  }
  if (!whole(Kind::layer_list)) figures[{"layers", "list"}] = {0, false, false};
  return figures;
}

std::string figure_text(const Figure* figure) {
  if (figure == nullptr) return "-";
  if (!figure->whole) return "?";
  return figure->is_time ? support::format_ns(figure->value) : support::format_number(figure->value);
}

void compare_figures(std::string_view title, const Figures& base, const Figures& fresh, Tolerances tolerances,
                     const Terminal& terminal, Difference& difference) {
  Table table(
      {{"Name"}, {"Measure"}, {"Base", Table::number}, {"New", Table::number}, {"Change", Table::number}, {"Verdict"}},
      2);
  for_each_pair(base, fresh, [&](const auto& key, const Figure* was, const Figure* is) {
    std::string change = was == nullptr ? "gained" : "lost";
    bool past = true;
    if ((was != nullptr && !was->whole) || (is != nullptr && !is->whole)) {
      change = "not known";
    } else if (was != nullptr && is != nullptr) {
      const long double step = is->value - was->value;
      // The slack keeps a change of exactly the tolerance inside it.
      past = std::fabs(step) * 100 >
             (was->is_time ? tolerances.times : tolerances.counters) * std::fabs(was->value) * (1 + 1e-12L);
      change = step == 0         ? "none"
               : was->value == 0 ? "from 0"
                                 : fmt::format("{:+.2f}%", static_cast<double>(100 * step / std::fabs(was->value)));
    }
    difference.past_tolerance += past ? 1 : 0;
    table.add({key.first, key.second, figure_text(was), figure_text(is), change, past ? "PAST TOLERANCE" : ""});
  });
  if (!table.empty()) difference.text += terminal.title(title) + table.render(terminal);
}

}  // namespace

Difference diff(const Agent& base, const Agent& fresh, Tolerances tolerances, const Terminal& terminal) {
  const DirectoryIndex before(base.directory);
  const DirectoryIndex after(fresh.directory);
  const CounterNames names(before, after);
  const std::vector<std::string> changes = directory_changes(base, fresh);

  Difference difference{
      terminal.paragraph(changes.empty() ? "Directory: the same" : "Directory", 0, support::Ink::bold), changes.size()};
  for (const std::string& change : changes) difference.text += terminal.paragraph(change, 2);
  const std::vector<std::string> moves = backend_changes(base, fresh);
  difference.backend_changes = moves.size();
  if (!moves.empty()) difference.text += terminal.title("Backends");
  for (const std::string& move : moves) difference.text += terminal.paragraph(move, 2);
  compare_figures("Counters", counter_figures(base, before, names), counter_figures(fresh, after, names), tolerances,
                  terminal, difference);
  compare_figures("Timeline", timeline_figures(base), timeline_figures(fresh), tolerances, terminal, difference);
  return difference;
}

}  // namespace gatord::compare
