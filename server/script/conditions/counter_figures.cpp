#include "server/script/conditions/counter_figures.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "server/model/counter_identity.hpp"
#include "server/model/unselected.hpp"

namespace gatord::script {

void add_series(CounterFigures& figures, const mock::Series& series) {
  const bool first = figures.samples == 0;
  if (series.samples == 0) return;
  if (first) {
    figures.names.units = series.units;
    figures.names.counter_class = series.counter_class;
  }
  const mock::Series::Scaled scaled = series.scaled();
  figures.samples += series.samples;
  figures.total += scaled.total;
  figures.min = first ? scaled.min : std::min(figures.min, scaled.min);
  figures.max = first ? scaled.max : std::max(figures.max, scaled.max);
  CounterFigures::Stretch& stretch = figures.stretch_by_core[series.core];
  const bool is_delta = series.counter_class == protocol::CounterClass::delta;
  stretch.gaps += series.samples - 1;
  stretch.ns += static_cast<long double>(series.last_timestamp_ns - series.first_timestamp_ns);
  stretch.change += (is_delta ? scaled.total : scaled.last) - scaled.first;
  figures.time_went_back |= series.last_timestamp_ns < series.first_timestamp_ns;
  if (series.last_capture < figures.names.last_capture) return;
  figures.names.last_capture = series.last_capture;
  figures.last = scaled.last;
}

std::vector<CounterFigures> counter_figures(const mock::Agent& agent, std::optional<std::uint32_t> core) {
  const model::CounterDescriptions descriptions(agent.directory);
  const protocol::DirectoryIndex& directory = descriptions.directory();
  std::vector<CounterFigures> all;
  all.reserve(directory.counters().size());
  for (const auto& entry : directory.counters())
    all.push_back({descriptions.of(entry.counter->uid), entry.counter->cores()});
  for (model::Unselected& counter : model::beyond_set_limits(agent, descriptions)) {
    const auto position = static_cast<std::size_t>(directory.counter(counter.names.uid) - directory.counters().data());
    all[position].unselected = std::move(counter.reason);
  }

  const auto identity = [](const mock::Series& series) {
    return std::array{series.category, series.name, series.device, series.counter_set};
  };
  std::map<std::array<std::string, 4>, std::size_t> by_identity;
  if (std::ranges::any_of(agent.series, &mock::Series::replaced)) {
    for (std::size_t i = 0; i < all.size(); ++i) by_identity.emplace(identity(all[i].names), i);
  }
  for (const mock::Series& series : agent.series) {
    const auto* entry = series.replaced ? nullptr : directory.counter(series.uid);
    const std::size_t position = entry != nullptr ? static_cast<std::size_t>(entry - directory.counters().data())
                                                  : by_identity.try_emplace(identity(series), all.size()).first->second;
    if (position == all.size()) {
      all.push_back({.names = series});
      all.back().names.last_capture = 0;
    }
    all[position].cores = std::max(all[position].cores, series.core + 1);
    all[position].series.push_back(static_cast<std::size_t>(&series - agent.series.data()));
    if (core.value_or(series.core) == series.core) add_series(all[position], series);
  }
  return all;
}

}  // namespace gatord::script
