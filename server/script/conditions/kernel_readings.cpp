#include <algorithm>
#include <map>

#include "server/script/conditions/readings.hpp"

namespace gatord::script {
namespace {

using Kernels = std::vector<const mock::Kernel*>;

struct KernelMatches {
  Kernels kernels;
  support::Failure failure{};
};

KernelMatches match_kernels(Source& source, const Figure& figure, bool may_be_none) {
  const std::vector<mock::Kernel>& all = source.agent.timeline.kernels;
  const auto [scope, failure] = scope_of(source, figure);
  if (failure) return {{}, failure};
  if (all.empty()) return {{}, "no kernels, which Arm NN's profiler times only on CpuAcc and GpuAcc"};
  if (!source.kernels) {
    Names names;
    names.reserve(all.size());
    for (const mock::Kernel& kernel : all) names.emplace_back(kernel.name);
    source.kernels.emplace(std::move(names));
  }
  KernelMatches matches;
  for (const std::size_t position : source.kernels->find(figure.name)) {
    if (std::ranges::binary_search(scope->networks(), all[position].network, {},
                                   [](const auto& one) { return one->number; }))
      matches.kernels.push_back(&all[position]);
  }
  if (matches.kernels.empty() && !may_be_none)
    matches.failure = source.no_match("kernel", figure.name, source.kernels->names());
  return matches;
}

Reading sum_kernels(const Source& source, const std::string& name, const Kernels& kernels, const Figure& figure) {
  std::vector<const mock::Timing*> timings;
  timings.reserve(kernels.size());
  for (const mock::Kernel* kernel : kernels) timings.push_back(&kernel->executions);
  Reading reading = figure.measure == Measure::members || kernels.empty()
                        ? Reading{name, real(kernels.size())}
                        : read_timings(name, timings, figure, source.warmup, "executions");
  for (const mock::Kernel* kernel : kernels) doubt_warmup(source, kernel->network, figure, reading);
  reading.add_doubt(source.agent.trust(mock::Gap::Figures::layer_list));
  return reading;
}

}  // namespace

Readings read_kernel(Source& source, const Figure& figure) {
  const auto [kernels, failure] = match_kernels(source, figure, false);
  // Counts and totals add up over networks. In any other figure, a mixture would hide a slow one.
  const bool adds_up = figure.measure == Measure::count || figure.measure == Measure::total;
  std::map<std::pair<std::string, std::uint32_t>, Kernels> groups;
  for (const mock::Kernel* kernel : kernels) groups[{kernel->name, adds_up ? 0 : kernel->network}].push_back(kernel);
  Readings readings{{}, failure};
  for (const auto& [key, group] : groups) {
    readings.all.push_back(sum_kernels(source, key.first, group, figure));
    if (source.agent.timeline.networks.size() > 1) readings.all.back().network = key.second;
  }
  return readings;
}

Readings read_kernels(Source& source, const Figure& figure) {
  // A bound on time would hold for any misspelt name, so only a count can be 0.
  const auto [kernels, failure] = match_kernels(source, figure, figure.kind == Kind::number);
  if (failure) return {{}, failure};
  Reading reading = sum_kernels(source, figure.name, kernels, figure);
  Names names;
  names.reserve(kernels.size());
  for (const mock::Kernel* kernel : kernels) names.emplace_back(kernel->name);
  reading.details = some_of(names);
  return {{reading}};
}

}  // namespace gatord::script
