#include "server/compare/gate/rows.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include <fmt/format.h>

#include "server/compare/counters.hpp"

namespace gatord::compare {
namespace {

double mean_of(const Side& side) {
  double sum = 0;
  for (const Series& run : side) sum += run.mean();
  return sum / static_cast<double>(side.size());
}

const Series* times_in(const Run& run, const mock::Network* network, std::uint32_t position) {
  if (network == nullptr) return nullptr;
  const auto found = run.samples.layers.find({network->number, position});
  return found == run.samples.layers.end() ? nullptr : &found->second;
}

/// A row with one figure for each run.
Row cost_row(std::string name, std::string unit, const Sides& sides,
             const std::function<std::optional<double>(std::size_t run)>& figure_in) {
  Row row = row_of(std::move(name), std::vector<const Series*>(sides.runs.size()), sides);
  row.unit = std::move(unit);
  for (std::size_t run = 0; run < sides.runs.size(); ++run) {
    Series& series = run < sides.base_count ? row.base[run] : row.fresh[run - sides.base_count];
    if (const std::optional<double> figure = figure_in(run)) series.add(*figure);
  }
  return row;
}

void add_counters(const Sides& sides, Group& group) {
  const mock::Agent& first = sides.runs.front()->agent;
  std::vector<std::map<std::string, CounterSum>> sums;
  for (const Run* run : sides.runs) sums.push_back(counter_sums(run->agent, first));
  double most_work = 0;
  for (const Run* run : sides.runs) most_work = std::max(most_work, run->work.amount());
  std::map<std::string, CounterSum> sampled;
  for (const auto& run : sums) sampled.insert(run.begin(), run.end());
  for (const auto& counter : sampled) {
    const std::string& name = counter.first;
    const CounterSum& model = counter.second;
    // Stored runs show too little of a gauge's noise.
    const bool is_gauge = model.measure == "mean";
    if (is_gauge && !sides.is_paired) continue;
    // A few events in every run, such as its one load, do not follow the work.
    const auto is_same = [&](const auto& run) { return run.contains(name) && run.at(name).value == model.value; };
    if (!is_gauge && model.value <= most_work && std::ranges::all_of(sums, is_same)) continue;
    const std::string unit = is_gauge ? "mean" : fmt::format("per {}", sides.runs.front()->work.noun());
    Row row = cost_row("counter " + name, unit, sides, [&](std::size_t run) -> std::optional<double> {
      const auto sum = sums[run].find(name);
      // An annotating process sends a value only when there is something to count.
      if (sum == sums[run].end() && !is_gauge && first.speaks == mock::Protocol::annotate) return 0;
      // The gate compares ratios, which a negative figure has not.
      if (sum == sums[run].end() || !sum->second.is_whole || sum->second.value < 0) return std::nullopt;
      const Work& work = sides.runs[run]->work;
      if (!work.is_shared_like(sides.runs.front()->work)) return std::nullopt;
      return static_cast<double>(sum->second.value) / (is_gauge ? 1 : work.amount());
    });
    group.rows.push_back(std::move(row));
  }
}

}  // namespace

Row row_of(std::string name, const std::vector<const Series*>& series, const Sides& sides, bool are_spans) {
  Row row{std::move(name)};
  if (is_ignored(row.name, sides.ignored)) row.exemption = Verdict::ignored;
  // A span that comes only a few times, such as a load, has no warm-up. A lone inference is compared with first ones.
  const auto is_rare = [&](const Series* run) {
    return run != nullptr && (run->count == 0 || (are_spans && run->seen < enough_samples));
  };
  const bool has_one_time = std::ranges::any_of(series, is_rare);
  for (const Series* run : series) {
    Side& side = row.base.size() < sides.base_count ? row.base : row.fresh;
    Series& copy = side.emplace_back();
    if (run == nullptr) continue;
    const double one = are_spans ? (run->warmup_total + run->total) / static_cast<double>(run->seen) : run->first;
    copy = has_one_time ? Series{.seen = run->seen, .kept = {one}, .count = 1, .total = one} : *run;
  }
  return row;
}

void weigh(std::vector<Row>& rows, double elapsed_ns) {
  const auto weight = [](const Row& row, const Side& side) {
    return row.exemption ? 0 : mean_of(side) * static_cast<double>(row.base.front().seen);
  };
  std::map<std::string, std::tuple<double, double, double>> pools;
  for (const Row& row : rows) {
    auto& [base, fresh, count] = pools[row.pool];
    base += weight(row, row.base);
    fresh += weight(row, row.fresh);
    ++count;
  }
  for (Row& row : rows) {
    const auto [base, fresh, count] = pools[row.pool];
    row.share = std::max(weight(row, row.base) / std::max(base, 1.0), weight(row, row.fresh) / std::max(fresh, 1.0));
    // Among hundreds of like layers, none has 1%. Only the base sets the measure, so no slowdown can hide another.
    const double least = std::min(0.01, 0.5 / count) * std::min(base, elapsed_ns);
    if (!row.exemption && std::max(weight(row, row.base), weight(row, row.fresh)) < least)
      row.exemption = Verdict::too_small;
  }
}

Row sum_of(const std::vector<Row>& rows, bool may_differ, std::uint64_t inferences) {
  std::vector<const Row*> summed;
  for (const Row& row : rows) {
    if (row.exemption != Verdict::ignored) summed.push_back(&row);
  }
  if (summed.empty()) return rows.front();
  // The sum has only as many samples as its rarest row, so rows with a single sample are left out.
  const auto is_single = [](const Row* row) { return row->base.front().count < 2; };
  if (!std::ranges::all_of(summed, is_single)) std::erase_if(summed, is_single);
  Row sum{.name = "overall", .is_sum = true};
  for (Side Row::*side : {&Row::base, &Row::fresh}) {
    for (std::size_t run = 0; run < (rows.front().*side).size(); ++run) {
      std::size_t samples = SIZE_MAX;
      std::vector<double> growths;
      for (const Row* row : summed) {
        samples = std::min(samples, (row->*side)[run].kept.size());
        if (may_differ && !row->exemption)
          growths.push_back(static_cast<double>((row->*side)[run].seen) / static_cast<double>(row->base.front().seen));
      }
      // A run is only as much longer or shorter as every row shows. What one row has beyond that is more work.
      const double length = growths.empty() ? 1 : std::clamp(1.0, std::ranges::min(growths), std::ranges::max(growths));
      Series& series = (sum.*side).emplace_back();
      for (std::size_t i = 0; i < samples; ++i) {
        double ns = 0;
        for (const Row* row : summed) {
          const std::vector<double>& times = (row->*side)[run].kept;
          ns += static_cast<double>((row->*side)[run].seen) * times[i * times.size() / samples];
        }
        series.add(ns / length / static_cast<double>(inferences));
      }
    }
  }
  return sum;
}

std::vector<Group> network_groups(const Sides& sides, const std::vector<Structure>& structures) {
  std::vector<Group> groups;
  for (std::size_t place = 0; place < sides.runs.front()->agent.timeline.networks.size(); ++place) {
    std::map<const mock::Layer*, std::vector<const Series*>> layers;
    std::vector<const Series*> wholes;
    for (std::size_t run = 0; run < sides.runs.size(); ++run) {
      const NetworkMatch& network = structures[run].networks[place];
      wholes.push_back(times_in(*sides.runs[run], network.fresh, 0));
      for (const Match<mock::Layer>& layer : network.layers) {
        const Series* times =
            layer.is_whole() ? times_in(*sides.runs[run], network.fresh, layer.fresh->position) : nullptr;
        if (times != nullptr) layers[layer.base].push_back(times);
      }
    }
    const NetworkMatch& model = structures.front().networks[place];
    Group group{title_of(*model.base), "layer"};
    std::set<std::string_view> names;
    for (const auto& [layer, same] : model.layers) {
      if (layers[layer].size() < sides.runs.size()) continue;
      const bool is_first = names.insert(layer->name).second;
      const std::string name = is_first ? layer->name : fmt::format("{} #{}", layer->name, layer->position);
      group.rows.push_back(row_of(name, layers[layer], sides));
      group.rows.back().backend = layer->backends_text();
    }
    if (group.rows.empty() && wholes.front() == nullptr) continue;
    weigh(group.rows);
    // Some agents report only their layers.
    std::uint64_t inferences = 0;
    for (const Row& row : group.rows) inferences = std::max(inferences, row.base.front().seen);
    group.overall = wholes.front() != nullptr ? row_of("overall", wholes, sides) : sum_of(group.rows, true, inferences);
    groups.push_back(std::move(group));
  }
  return groups;
}

Group cost_group(const Sides& sides) {
  constexpr double shortest_preparation_ns = 10e6;
  Group group{"costs", "cost"};
  for (const auto& step :
       {std::pair("loading", &mock::Preparation::loading), {"optimizing", &mock::Preparation::optimizing}}) {
    const auto timing_in = [&](const Run* run) { return *run->agent.preparation.*step.second; };
    if (!std::ranges::all_of(sides.runs,
                             [&](const Run* run) { return run->agent.preparation && timing_in(run).count > 0; }))
      continue;
    Row row = cost_row(step.first, "ns", sides, [&](std::size_t run) { return timing_in(sides.runs[run]).mean_ns(); });
    if (std::max(mean_of(row.base), mean_of(row.fresh)) < shortest_preparation_ns) row.exemption = Verdict::too_small;
    group.rows.push_back(std::move(row));
  }
  if (std::ranges::all_of(sides.runs, [](const Run* run) { return run->memory.has_value(); })) {
    group.rows.push_back(cost_row("peak memory", "bytes", sides, [&](std::size_t run) -> std::optional<double> {
      const mock::ProgramMemory memory = sides.runs[run]->memory.value_or(mock::ProgramMemory());
      return memory.is_lower_bound ? std::nullopt : std::optional(static_cast<double>(memory.bytes));
    }));
  }
  add_counters(sides, group);
  return group;
}

}  // namespace gatord::compare
