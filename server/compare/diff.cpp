#include "server/compare/diff.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "server/compare/counters.hpp"
#include "server/compare/pairs.hpp"
#include "server/compare/structure.hpp"
#include "server/model/remarks.hpp"
#include "support/terminal/table.hpp"
#include "support/text/units.hpp"

namespace gatord::compare {
namespace {

using mock::Agent;
using support::Table;

struct Figure {
  long double value = 0;
  bool is_time = false;
  bool whole = true;  ///< Otherwise it cannot be compared.
};
/// By name and measure.
using Figures = std::map<std::pair<std::string, std::string>, Figure>;

Figures counter_figures(const Agent& agent, const Agent& other) {
  Figures figures;
  for (const auto& [name, sum] : counter_sums(agent, other))
    figures[{name, std::string(sum.measure)}] = {sum.value, false, sum.is_whole};
  return figures;
}

/// `side` picks the agent's own layers. They go by the base's names, and those of one name count together.
Figures timeline_figures(const Agent& agent, const Structure& structure, const mock::Layer* Match<mock::Layer>::*side) {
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
  struct Sum {
    mock::Timing timing;
    bool is_counted = true;
  };
  std::map<std::string, Sum> layers;
  for (const NetworkMatch& network : structure.networks) {
    for (const Match<mock::Layer>& match : network.layers) {
      if (!match.is_whole()) continue;
      const mock::Layer& layer = *(match.*side);
      auto& [timing, is_counted] = layers[match.base->name];
      timing.count += layer.executions.count;
      timing.total_ns += std::min(layer.executions.total_ns, UINT64_MAX - timing.total_ns);
      is_counted = is_counted && whole(Kind::layers, layer.name);
    }
  }
  for (const auto& [name, sum] : layers) add("layer " + name, sum.timing, sum.is_counted, whole(Kind::layer_times));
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

void Difference::add(const Difference& more) {
  text += more.text;
  directory_changes += more.directory_changes;
  past_tolerance += more.past_tolerance;
  backend_changes += more.backend_changes;
  structure_changes += more.structure_changes;
  failed_runs += more.failed_runs;
}

bool Difference::passes() const {
  return directory_changes + past_tolerance + backend_changes + structure_changes + failed_runs == 0;
}

std::string Difference::summary(Tolerances tolerances) const {
  using support::counted;
  std::string words = fmt::format("{}: {} to the directory, {} past the tolerance ({}% for counts, {}% for times)",
                                  passes() ? "PASSED" : "FAILED", counted(directory_changes, "change"),
                                  counted(past_tolerance, "figure"), tolerances.counters, tolerances.times);
  if (structure_changes > 0) words += ", " + counted(structure_changes, "change") + " to the structure";
  if (backend_changes > 0) words += ", " + counted(backend_changes, "changed backend");
  if (failed_runs > 0) words += ", a recording is not a good run";
  return words;
}

Difference diff(const Agent& base, const Agent& fresh, Tolerances tolerances, const Terminal& terminal) {
  const Structure structure = compare_structure(base, fresh);
  Difference difference;
  for (const Agent* agent : {&base, &fresh}) {
    if (!agent->passed()) ++difference.failed_runs;
  }
  for (const std::string& version : structure.versions) difference.text += terminal.paragraph("Note: " + version);
  for (const std::string& remark : model::remarks_on(fresh)) difference.text += terminal.paragraph("Note: " + remark);
  const auto add_changes = [&](Change::Kind kind, std::string_view title, std::size_t& count) {
    for (Change change : structure.changes) {
      if (change.kind != kind) continue;
      if (count == 0) difference.text += terminal.paragraph(title, 0, support::Ink::bold);
      ++count;
      if (structure.networks.size() == 1) change.network.clear();
      difference.text += terminal.paragraph(change.text(), 2);
    }
  };
  add_changes(Change::Kind::directory, "Directory", difference.directory_changes);
  if (difference.directory_changes == 0 && base.has_own_counters() && fresh.has_own_counters())
    difference.text += terminal.paragraph("Directory: the same", 0, support::Ink::bold);
  add_changes(Change::Kind::structure, "Structure", difference.structure_changes);
  add_changes(Change::Kind::backend, "Backends", difference.backend_changes);
  compare_figures("Counters", counter_figures(base, fresh), counter_figures(fresh, base), tolerances, terminal,
                  difference);
  compare_figures("Timeline", timeline_figures(base, structure, &Match<mock::Layer>::base),
                  timeline_figures(fresh, structure, &Match<mock::Layer>::fresh), tolerances, terminal, difference);
  return difference;
}

}  // namespace gatord::compare
