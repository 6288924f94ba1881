#include "server/script/conditions/counter_index.hpp"

#include <utility>

#include "server/script/names.hpp"

namespace gatord::script {
namespace {

Names counter_names(const std::vector<CounterFigures>& counters) {
  Names names;
  names.reserve(counters.size());
  for (const CounterFigures& counter : counters) names.emplace_back(counter.names.name);
  return names;
}

}  // namespace

CounterIndex::CounterIndex(const mock::Agent& agent)
    : agent_(agent),
      counters_(counter_figures(agent)),
      names_(counter_names(counters_)),
      matches_(4 * counters_.size()) {}

std::shared_ptr<CounterIndex::Matches> CounterIndex::find(const std::string& pattern) {
  if (auto known = matches_.find(pattern)) return known;
  Positions found = names_.find(pattern);
  if (found.empty()) found = find_paths(pattern);
  if (found.empty()) found = find_label(pattern);
  Names devices;
  devices.reserve(found.size());
  for (const std::size_t counter : found) devices.emplace_back(counters_[counter].names.device);
  const std::size_t size = 1 + found.size();
  return matches_.keep(pattern, {std::move(found), NameIndex(std::move(devices))}, size);
}

Positions CounterIndex::find_paths(const std::string& pattern) {
  if (pattern.find('/') == std::string::npos) return {};
  if (!paths_) {
    std::vector<std::string> paths;
    paths.reserve(counters_.size());
    for (const auto& counter : counters_) paths.push_back(counter_path(counter.names.category, counter.names.name));
    paths_ = NameIndex::owning(std::move(paths));
  }
  return paths_->find(pattern);
}

/// Reports show a counter whose name is not unique with what tells it apart, in parentheses.
Positions CounterIndex::find_label(const std::string& label) {
  if (!label.ends_with(')')) return {};
  if (!labels_) {
    std::vector<std::string> labels;
    labels.reserve(counters_.size());
    for (const auto& counter : counters_) labels.push_back(counter.names.label());
    labels_ = NameIndex::owning(std::move(labels));
  }
  Positions found = labels_->find_equal(label);
  if (found.size() > 1) found.resize(1);
  return found;
}

CounterFigures CounterIndex::figures_on_core(std::size_t counter, std::uint32_t core) {
  constexpr std::uint32_t no_core = UINT32_MAX;
  if (without_samples_.empty()) without_samples_ = counter_figures(agent_, no_core);
  CounterFigures figures = without_samples_[counter];
  for (const std::size_t series : figures.series) {
    if (agent_.series[series].core == core) add_series(figures, agent_.series[series]);
  }
  return figures;
}

}  // namespace gatord::script
