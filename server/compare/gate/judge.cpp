#include "server/compare/gate/judge.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <boost/math/distributions/students_t.hpp>

namespace gatord::compare {
namespace {

// Figures are logarithms here, so a ratio is a difference.
using Values = std::vector<double>;
using ByRun = std::vector<Values>;

double log_of(double figure) { return std::log(std::max(figure, 1e-9)); }
/// The slack keeps a change of exactly the threshold inside it.
double limit_of(double threshold) { return std::log(threshold) + 1e-6; }
double step_of(const Comparison& comparison) { return log_of(comparison.fresh) - log_of(comparison.base); }

Values sorted(Values values) {
  std::ranges::sort(values);
  return values;
}

double median_of(const Values& sorted) { return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2; }

struct Measure {
  std::string_view name;
  double (*of)(const Series&);
};
constexpr Measure mean{"mean", [](const Series& run) { return run.mean(); }};
constexpr Measure median{"median", [](const Series& run) { return median_of(sorted(run.kept)); }};
constexpr Measure least{"min", [](const Series& run) { return std::ranges::min(run.kept); }};
constexpr Measure p90{"p90", [](const Series& run) { return sorted(run.kept)[(run.kept.size() * 9 - 1) / 10]; }};

Series pooled(const Side& side) {
  Series all;
  for (const Series& run : side) {
    all.kept.insert(all.kept.end(), run.kept.begin(), run.kept.end());
    all.count += run.count;
    all.total += run.total;
  }
  return all;
}

bool is_known(const Row& row) {
  return std::ranges::count(row.base, 0, &Series::count) + std::ranges::count(row.fresh, 0, &Series::count) == 0;
}

std::size_t samples_of(const Row& row) { return std::min(pooled(row.base).kept.size(), pooled(row.fresh).kept.size()); }

/// `low` and `high` bound the change. It fails if it is past the limit, and surely past `sure`.
void decide(Comparison& result, double low, double high, double limit, double sure) {
  constexpr double least_change = 0.02;
  const double step = step_of(result);
  result.interval = {std::exp(low), std::exp(high)};
  if (step > limit && low > sure)
    result.verdict = Verdict::slower;
  else if (high > limit)
    result.verdict = result.samples < enough_samples ? Verdict::too_few : Verdict::too_noisy;
  else if (step > least_change)
    result.verdict = Verdict::tolerated;
  else
    result.verdict = step < -least_change && std::max(high, 2 * step - low) < 0 ? Verdict::faster : Verdict::unchanged;
}

/// The mean of the rounds' changes without the highest and the lowest fifth, with Yuen's interval.
Comparison compare_rounds(const Row& row, Measure measure, double limit) {
  std::vector<std::pair<double, double>> rounds;
  for (std::size_t i = 0; i < row.base.size(); ++i) {
    const double base = log_of(measure.of(row.base[i]));
    rounds.emplace_back(log_of(measure.of(row.fresh[i])) - base, base);
  }
  std::ranges::sort(rounds);
  const std::size_t first = rounds.size() / 5;
  const std::size_t last = rounds.size() - 1 - first;
  const auto kept = static_cast<double>(last + 1 - first);
  double step = 0;
  double base = 0;
  for (std::size_t i = first; i <= last; ++i) {
    step += rounds[i].first / kept;
    base += rounds[i].second / kept;
  }
  Comparison result{Verdict::too_few, std::exp(base), std::exp(base + step), samples_of(row), measure.name};
  if (rounds.size() < enough_rounds) return result;

  Values steps;
  for (const auto& round : rounds) steps.push_back(std::clamp(round.first, rounds[first].first, rounds[last].first));
  const double middle = std::accumulate(steps.begin(), steps.end(), 0.0) / static_cast<double>(steps.size());
  double squares = 0;
  for (const double one : steps) squares += (one - middle) * (one - middle);
  const double error = std::sqrt(squares / (kept * (kept - 1)));
  const boost::math::students_t spread(kept - 1);
  // Any of many rows could raise a false alarm, so the lower end is the surer one.
  decide(result, step - quantile(spread, 0.99) * error, step + quantile(spread, 0.95) * error, limit, limit);
  return result;
}

/// A median, and how far it could be off: by the ranks of a 95% interval, and at least as far as one run's median is.
struct Median {
  explicit Median(const ByRun& runs) {
    Values values;
    for (const Values& run : runs) values.insert(values.end(), run.begin(), run.end());
    std::ranges::sort(values);
    middle = median_of(values);
    const auto count = static_cast<double>(values.size());
    const auto rank = static_cast<std::size_t>(std::max(0.0, count / 2 - std::sqrt(count)));
    const double widening = std::pow(std::max(1.0, enough_samples / count), 2);
    below = widening * (middle - values[rank]);
    above = widening * (values[values.size() - 1 - rank] - middle);
    for (const Values& run : runs) {
      below = std::max(below, middle - median_of(sorted(run)));
      above = std::max(above, median_of(sorted(run)) - middle);
    }
  }

  double middle;
  double below;
  double above;
};

ByRun logs_of(const Side& side) {
  ByRun runs;
  for (const Series& run : side) std::ranges::transform(run.kept, std::back_inserter(runs.emplace_back()), log_of);
  return runs;
}

/// Takes from each time how much slower than in the base the other rows were at that point of the run.
std::vector<ByRun> beside_others(const std::vector<const Row*>& rows, Side Row::*side) {
  std::vector<ByRun> shifts;
  for (const Row* row : rows) {
    const double usual = Median(logs_of(row->base)).middle;
    for (Values& run : shifts.emplace_back(logs_of(row->*side))) {
      for (double& time : run) time -= usual;
    }
  }
  for (std::size_t run = 0; run < shifts.front().size(); ++run) {
    std::size_t points = 0;
    for (const ByRun& row : shifts) points = std::max(points, row[run].size());
    std::vector<Values> all(points);
    for (std::size_t point = 0; point < points; ++point) {
      for (const ByRun& row : shifts) all[point].push_back(row[run][point * row[run].size() / points]);
      std::ranges::sort(all[point]);
    }
    for (ByRun& row : shifts) {
      Values& own = row[run];
      for (std::size_t i = 0; i < own.size(); ++i) {
        const Values& then = all[(i * points + own.size() - 1) / own.size()];
        const std::size_t middle = (then.size() - 2) / 2;  // Of the others.
        own[i] -= then[middle] < own[i] ? then[middle] : then[middle + 1];
      }
    }
  }
  return shifts;
}

/// For each row, how much it has surely slowed beside the others. That counts only as far as its own fastest time has
/// grown, which neither an interruption nor the others' getting faster can cause.
std::map<const Row*, double> sure_steps(std::span<const Row> all) {
  std::map<std::string, std::vector<const Row*>> pools;
  for (const Row& row : all) {
    if (!row.exemption && is_known(row) && samples_of(row) >= enough_samples) pools[row.pool].push_back(&row);
  }
  std::map<const Row*, double> steps;
  for (const auto& [pool, rows] : pools) {
    if (rows.size() < 2) continue;
    const std::vector<ByRun> base = beside_others(rows, &Row::base);
    const std::vector<ByRun> fresh = beside_others(rows, &Row::fresh);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Median was(base[i]);
      const Median is(fresh[i]);
      const double fastest =
          log_of(std::ranges::min(pooled(rows[i]->fresh).kept)) - log_of(std::ranges::min(pooled(rows[i]->base).kept));
      steps[rows[i]] = std::min(fastest, is.middle - was.middle - std::hypot(is.below, was.above));
    }
  }
  return steps;
}

Comparison compare_stored(const Row& row, double limit, double machine, double sure_step) {
  const Median was(logs_of(row.base));
  const Median is(logs_of(row.fresh));
  Comparison result{Verdict::too_few, std::exp(was.middle), std::exp(is.middle), samples_of(row), median.name};
  const bool is_time = row.unit == "ns";
  const double own_low = step_of(result) - std::hypot(is.below, was.above);
  const double low = is_time ? std::clamp(sure_step, own_low - machine, step_of(result)) : own_low;
  // A single time may have been interrupted.
  const double sure = is_time && result.samples < 2 ? HUGE_VAL : limit * 0.75;
  decide(result, low, step_of(result) + std::hypot(is.above, was.below), limit, sure);
  if (is_undecided(result.verdict) && step_of(result) > limit && own_low > sure) result.verdict = Verdict::no_reference;
  if (row.exemption || result.verdict < Verdict::tolerated) return result;
  // Neither of these is proof. A slow tail may be interruptions, and the base may have had a lucky moment.
  for (const Measure measure : {p90, mean, least}) {
    const double base = measure.of(pooled(row.base));
    const double fresh = measure.of(pooled(row.fresh));
    if (log_of(fresh) - log_of(base) > limit)
      return {Verdict::no_reference, base, fresh, result.samples, measure.name, true};
  }
  return result;
}

}  // namespace

void judge_rounds(std::span<Row> rows, double threshold, bool has_preemption) {
  const double limit = limit_of(threshold);
  for (Row& row : rows) {
    if (is_known(row)) row.result = compare_rounds(row, has_preemption ? median : mean, limit);
    row.result.verdict = row.exemption.value_or(row.result.verdict);
    if (row.exemption || !row.result.interval) continue;
    // The slow tail is too noisy to wait for. It counts once it is past the limit, and larger than its own error.
    for (const Measure measure : {p90, mean}) {
      Comparison tail = compare_rounds(row, measure, limit);
      tail.is_of_tail = true;
      const bool counts = tail.interval && step_of(tail) > std::max(limit, std::log(tail.interval->second) / 2);
      if (counts && tail.verdict < row.result.verdict) row.result = tail;
    }
  }
}

void judge_stored(std::span<Row> rows, double threshold, double machine) {
  const std::map<const Row*, double> sure = sure_steps(rows);
  for (Row& row : rows) {
    const double sure_step = sure.contains(&row) ? sure.at(&row) : -HUGE_VAL;
    if (is_known(row)) row.result = compare_stored(row, limit_of(threshold), std::log(machine), sure_step);
    row.result.verdict = row.exemption.value_or(row.result.verdict);
  }
}

}  // namespace gatord::compare
