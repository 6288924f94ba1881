#pragma once

#include <random>
#include <string>
#include <vector>

#include "server/compare/gate/gate.hpp"

namespace gatord::compare {

/// How a synthetic run is made. Its layers are "a", "b" and so on.
struct Recipe {
  std::vector<double> layers_ns;
  double noise = 0;  ///< Of single times, as a part of them.
  double drift = 0;  ///< Of whole inferences.
  unsigned seed = 1;
  std::size_t inferences = 20;
  double fifth = 1;  ///< A factor for the first layer in every fifth inference.
};

inline mock::Timeline timeline_of(const std::vector<std::string>& names, const std::vector<double>& times_ns = {}) {
  mock::Timeline timeline{.networks = {{.number = 1}}};
  for (const std::string& name : names) {
    const auto ns = static_cast<std::uint64_t>(times_ns.empty() ? 1000 : times_ns.at(timeline.layers.size()));
    timeline.layers.push_back({.network = 1,
                               .name = name,
                               .backends = {"CpuRef"},
                               .executions = {.count = 1, .total_ns = ns, .min_ns = ns, .p50_ns = ns},
                               .position = static_cast<std::uint32_t>(timeline.layers.size() + 1)});
  }
  return timeline;
}

inline Run made_run(const Recipe& recipe) {
  using Kind = model::Span::Kind;
  std::vector<std::string> names;
  while (names.size() < recipe.layers_ns.size()) names.emplace_back(1, static_cast<char>('a' + names.size()));
  Run run{{.timeline = timeline_of(names), .verdict = {mock::State::passed}}, Samples(1)};
  std::mt19937 dice(recipe.seed);
  std::uniform_real_distribution<double> chance;
  for (std::uint64_t inference = 1; inference <= recipe.inferences; ++inference) {
    const double speed = 1 + recipe.drift * chance(dice);
    std::uint64_t whole = 0;
    for (std::uint32_t position = 1; position <= names.size(); ++position) {
      const double factor = speed * (position == 1 && inference % 5 == 0 ? recipe.fifth : 1);
      const auto ns =
          static_cast<std::uint64_t>(recipe.layers_ns[position - 1] * factor * (1 + recipe.noise * chance(dice)));
      run.samples.on_span(
          {.kind = Kind::layer, .network = 1, .end_ns = ns, .position = position, .inference = inference});
      whole += ns;
    }
    run.samples.on_span({.kind = Kind::inference, .network = 1, .end_ns = whole, .inference = inference});
  }
  run.samples.finish();
  return run;
}

}  // namespace gatord::compare
