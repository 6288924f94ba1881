#include "server/compare/gate/times.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>

namespace gatord::compare {
namespace {

/// Of two values or more, without one of them.
double median_without(const Values& sorted, double value) {
  const auto gap = static_cast<std::size_t>(std::ranges::lower_bound(sorted, value) - sorted.begin());
  const auto at = [&](std::size_t i) { return sorted[i < gap ? i : i + 1]; };
  return (at((sorted.size() - 2) / 2) + at((sorted.size() - 1) / 2)) / 2;
}

ByRun logarithms(const Side& side, std::size_t item) {
  ByRun runs;
  for (const auto& run : side) {
    for (double& ns : runs.emplace_back(run[item])) ns = std::isnan(ns) ? ns : std::log(std::max(ns, 1.0));
  }
  return runs;
}

}  // namespace

Values sorted_values(const ByRun& runs) {
  Values all;
  for (const Values& run : runs)
    std::ranges::copy_if(run, std::back_inserter(all), [](double x) { return !std::isnan(x); });
  std::ranges::sort(all);
  return all;
}

double median_of(const Values& sorted) {
  return sorted.empty() ? NAN : (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

Median::Median(const ByRun& runs) : values(sorted_values(runs)), middle(median_of(values)) {
  if (values.empty()) return;
  const auto count = static_cast<double>(values.size());
  const auto rank = static_cast<std::size_t>(std::max(0.0, count / 2 - std::sqrt(count)));
  const double widening = std::pow(std::max(1.0, enough_samples / count), 2);
  below = widening * (middle - values[rank]);
  above = widening * (values[values.size() - 1 - rank] - middle);
  for (const Values& run : runs) {
    const double own = median_of(sorted_values({run}));
    below = std::fmax(below, middle - own);
    above = std::fmax(above, own - middle);
  }
}

Times::Times(const Side& side, std::size_t item) : logs(logarithms(side, item)), median(logs) {}

void take_out_speed(std::vector<Times>& side, const std::vector<Times>& base, const std::vector<std::size_t>& items,
                    bool paired) {
  for (const std::size_t item : items) {
    side[item].speed = side[item].logs;
    side[item].relative = side[item].logs;
  }
  for (std::size_t run = 0; run < side.front().logs.size(); ++run) {
    const std::size_t steps = paired ? side.front().logs[run].size() : 1;
    for (std::size_t step = 0; step < steps; ++step) {
      Values shifts;
      for (const std::size_t item : items) {
        const Values& logs = side[item].logs[run];
        shifts.push_back((paired ? logs[step] : median_of(sorted_values({logs}))) - base[item].median.middle);
      }
      const Values known = sorted_values({shifts});
      for (std::size_t i = 0; i < items.size(); ++i) {
        Times& times = side[items[i]];
        const double speed = known.size() < 2 || std::isnan(shifts[i]) ? NAN : median_without(known, shifts[i]);
        for (std::size_t at = step; at < (paired ? step + 1 : times.logs[run].size()); ++at) {
          times.speed[run][at] = speed;
          times.relative[run][at] -= speed;
        }
      }
    }
  }
}

void find_top_speeds(std::vector<Times>& base, const std::vector<std::size_t>& items) {
  const auto variation = [](const Values& sorted) {
    return std::accumulate(sorted.begin(), sorted.end(), 0.0, [middle = median_of(sorted)](double sum, double value) {
      return sum + std::fabs(value - middle);
    });
  };
  double own = 0;
  double relative = 0;
  for (const std::size_t item : items) {
    own += variation(base[item].median.values);
    relative += variation(sorted_values(base[item].relative));
  }
  for (const std::size_t item : items) {
    const Values speeds = sorted_values(base[item].speed);
    base[item].top_speed = relative < 0.85 * own && !speeds.empty() ? speeds.front() : median_of(speeds);
  }
}

}  // namespace gatord::compare
