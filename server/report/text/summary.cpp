#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "server/model/unselected.hpp"
#include "server/report/text/text.hpp"
#include "support/terminal/table.hpp"
#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::report {
namespace {

using mock::Series;
using std::to_string;
using support::counted;
using support::format_number;
using support::Table;

std::string counters_text(const mock::Agent& agent, const Terminal& terminal) {
  if (!agent.has_own_counters()) return {};
  std::string out = terminal.title(
      "Counters: " + counted(agent.capture_count, agent.speaks == mock::Protocol::pipe ? "capture" : "value"));
  Table table({{"Counter"},
               {"Core", Table::number},
               {"Samples", Table::number},
               {"Total", Table::number},
               {"Units"},
               {"Min", Table::number},
               {"Mean", Table::number},
               {"Max", Table::number},
               {"Last", Table::number}},
              2);
  for (const Series& series : agent.series) {
    const Series::Scaled scaled = series.scaled();
    table.add({series.replaced ? series.label() + " (replaced)" : series.label(),
               series.per_core ? to_string(series.core) : "", to_string(series.samples), format_number(scaled.total),
               series.units, format_number(scaled.min), format_number(series.mean()), format_number(scaled.max),
               format_number(scaled.last)});
  }
  const std::vector<model::Unselected> unselected = model::beyond_set_limits(agent);
  std::set<std::string_view> reasons;
  for (const auto& [names, reason] : unselected) {
    table.add({names.label(), "", "0", "not selected", names.units, "", "", "", ""});
    reasons.insert(reason);
  }
  if (!table.empty()) out += table.render(terminal);
  for (const std::string_view reason : reasons)
    out += terminal.paragraph(fmt::format("Not selected, because {}. SET chooses among them.", reason), 2);
  return out;
}

std::uint32_t counter_of(const Series& series) { return series.divisor != 0 ? series.id : series.uid - series.core; }

std::string jobs_text(const mock::Agent& agent, const Terminal& terminal) {
  const mock::Jobs& jobs = agent.jobs;
  if (jobs.paired + jobs.unpaired == 0) return {};
  Table table({{"Object", Table::number},
               {"Time", Table::number},
               {"Counter"},
               {"Core", Table::number},
               {"Before", Table::number},
               {"After", Table::number},
               {"In the job", Table::number},
               {"Units"}},
              4);
  constexpr std::size_t shown = 3;
  const bool has_times = static_cast<bool>(agent.trust(mock::Gap::Figures::job_times));
  for (const mock::Job& job : std::span(jobs.recent).last(std::min(jobs.recent.size(), shown))) {
    for (const mock::Job::Value& value : job.values) {
      const auto series = std::ranges::lower_bound(agent.series, value.uid, {}, &Series::uid);
      if (series == agent.series.end() || series->uid != value.uid) continue;
      const bool is_delta = series->counter_class == protocol::CounterClass::delta;
      table.add({to_string(job.object_id),
                 job.end_ns < job.start_ns || !has_times ? "-" : support::format_ns(job.end_ns - job.start_ns),
                 series->label(), series->per_core ? to_string(series->core) : "",
                 format_number(value.before * series->multiplier), format_number(value.after * series->multiplier),
                 is_delta ? format_number(series->scale(value.during)) : "", series->units});
    }
  }
  return terminal.title(fmt::format("Jobs: {} paired, {} unpaired, mean {}{}", jobs.paired, jobs.unpaired,
                                    has_times ? support::format_ns(jobs.durations.mean_ns()) : "not known",
                                    table.empty() ? "" : "; the latest:")) +
         (table.empty() ? "" : table.render(terminal));
}

std::string preparation_text(const mock::Agent& agent, const Terminal& terminal) {
  if (!agent.preparation) return {};
  Table table(
      {{"Step"}, {"Calls", Table::number}, {"Total", Table::number}, {"Mean", Table::number}, {"Max", Table::number}});
  const auto add = [&](const char* step, const mock::Timing& calls) {
    if (calls.count > 0)
      table.add({step, to_string(calls.count), support::format_ns(calls.total_ns), support::format_ns(calls.mean_ns()),
                 support::format_ns(calls.max_ns)});
  };
  add("optimizing", agent.preparation->optimizing);
  add("loading", agent.preparation->loading);
  return table.empty() ? "" : terminal.title("Preparing networks") + table.render(terminal);
}

}  // namespace

std::string latest_values_text(const mock::Agent& agent, const Terminal& terminal) {
  constexpr std::size_t most_counters = 16;
  constexpr std::size_t most_cores = 8;
  Table table({{"Counter"}, {"Latest"}, {"Total", Table::number}, {"Units"}});
  std::size_t counters = 0;
  for (auto series = agent.series.begin(); series != agent.series.end(); ++counters) {
    const Series& first = *series;
    std::string values;
    double total = 0;
    for (std::size_t cores = 0; series != agent.series.end() && counter_of(*series) == counter_of(first);
         ++series, ++cores) {
      if (cores <= most_cores)
        values.append(cores == 0 ? "" : " | ").append(cores < most_cores ? format_number(series->last()) : "...");
      total += series->total();
    }
    const bool adds_up = first.counter_class == protocol::CounterClass::delta;
    if (counters < most_counters) table.add({first.label(), values, adds_up ? format_number(total) : "", first.units});
  }
  std::string out =
      terminal.title(fmt::format("Agent {}, capture {}", agent.id, agent.capture_count)) + table.render(terminal);
  if (counters > most_counters) out += terminal.paragraph(fmt::format("and {} more", counters - most_counters), 2);
  return out;
}

std::string summary_text(const mock::Agent& agent, const Terminal& terminal, const LayerView& view) {
  return counters_text(agent, terminal) + jobs_text(agent, terminal) + preparation_text(agent, terminal) +
         timeline_text(agent, terminal, view) + findings_text(agent, terminal) +
         expectations_text(agent.expectations, terminal) + open_lines_text(agent, terminal);
}

std::string agent_text(const mock::Agent& agent, const Terminal& terminal, DirectoryStyle style,
                       const LayerView& view) {
  return heading_text(agent, terminal) + directory_text(agent, terminal, style) + summary_text(agent, terminal, view);
}

std::string run_text(const mock::Snapshot& snapshot, const model::Remarks& remarks, const Terminal& terminal,
                     const LayerView& view) {
  std::string text;
  for (const auto& agent : snapshot.agents)
    text += '\n' + heading_text(*agent, terminal) + summary_text(*agent, terminal, view);
  return text + verdict_text(snapshot, terminal, FailedLines::shown_before, remarks);
}

}  // namespace gatord::report
