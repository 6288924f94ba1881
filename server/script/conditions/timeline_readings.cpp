#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "server/model/load_range.hpp"
#include "server/script/conditions/readings.hpp"
#include "support/text/text.hpp"

namespace gatord::script {
namespace {

using Figures = mock::Gap::Figures;
using Layers = std::vector<const mock::Layer*>;
using Names = std::vector<std::string_view>;

bool is_glob(std::string_view pattern) { return pattern.find_first_of("*?") != std::string_view::npos; }

template <class Items>
Names names_of(const Items& items) {
  Names names;
  names.reserve(items.size());
  for (const auto& item : items) {
    if constexpr (std::is_same_v<Items, Layers>)
      names.emplace_back(item->name);
    else
      names.emplace_back(item.name);
  }
  return names;
}

/// A layer without a backend has the empty name.
Names backends_of(const mock::Layer& layer) {
  return layer.backends.empty() ? Names{""} : Names(layer.backends.begin(), layer.backends.end());
}

/// The networks that a figure is about, and their layers.
struct Scope {
  std::vector<const mock::Network*> networks;
  Layers layers;
  support::Failure failure{};
};

Scope scope_of(Source& source, const Figure& figure) {
  const mock::Timeline& timeline = source.agent.timeline;
  if (timeline.packets == 0) return {.failure = no_timeline(source.agent)};
  if (timeline.networks.empty() && timeline.layers.empty())
    return {.failure = "a timeline that never described a network"};
  std::vector<std::size_t> positions(timeline.networks.size());
  std::iota(positions.begin(), positions.end(), 0);
  if (const auto* name = figure.network ? std::get_if<std::string>(&*figure.network) : nullptr) {
    positions = match_names(*name, names_of(timeline.networks));
    if (positions.empty()) return {.failure = source.no_match("network", *name, names_of(timeline.networks))};
  } else if (figure.network) {
    const std::uint32_t number = std::get<std::uint32_t>(*figure.network);
    if (number == 0 || number > positions.size())
      return {.failure =
                  fmt::format("no network {}: they count from 1, and the agent has {}", number, positions.size())};
    positions = {number - 1};
  }
  Scope scope;
  for (const std::size_t position : positions) scope.networks.push_back(&timeline.networks[position]);
  for (const mock::Layer& layer : timeline.layers) {
    if (!figure.network || std::ranges::binary_search(positions, std::size_t{layer.network} - 1))
      scope.layers.push_back(&layer);
  }
  return scope;
}

/// The bare name of several unnamed layers, if the pattern is one.
const mock::NamedTiming* find_unnamed(const mock::Agent& agent, std::string_view pattern) {
  const auto& unnamed = agent.timeline.unnamed_layers;
  const auto found =
      std::ranges::find(unnamed, support::lower(pattern), [](const auto& one) { return support::lower(one.name); });
  return found == unnamed.end() ? nullptr : &*found;
}

Layers match_layers(const mock::Agent& agent, const Layers& layers, std::string_view pattern) {
  Layers matches;
  if (const mock::NamedTiming* unnamed = find_unnamed(agent, pattern)) {
    const std::string numbered = (unnamed->name.empty() ? "(unnamed)" : unnamed->name) + " #";
    std::ranges::copy_if(layers, std::back_inserter(matches), [&](const mock::Layer* layer) {
      return layer->name == unnamed->name || layer->name.starts_with(numbered);
    });
    return matches;
  }
  for (const std::size_t position : match_names(pattern, names_of(layers))) matches.push_back(layers[position]);
  return matches;
}

/// Why layers may be missing.
const mock::Gap* missing_layers(const mock::Agent& agent) {
  const mock::Gap* gap = agent.find_gap(Figures::layers);
  return gap != nullptr ? gap : agent.find_gap(Figures::layer_list);
}

void doubt_clock(const mock::Timeline& timeline, const Figure& figure, Reading& reading) {
  if (figure.kind == Kind::number || !reading.lack.empty() || timeline.inferences.total_ns > 0) return;
  if (std::ranges::all_of(timeline.layers, [](const mock::Layer& layer) { return layer.executions.total_ns == 0; }))
    reading.add_doubt("every inference and layer took 0 ns, so the timeline's clock stands still");
}

/// A network with no inference after the warm-up would silently drop out of a sum.
void doubt_warmup(const Source& source, std::uint32_t network, const Figure& figure, Reading& reading) {
  if (network == 0 || figure.kind == Kind::number || !reading.lack.empty()) return;
  if (const std::uint64_t count = source.agent.timeline.networks.at(network - 1).inferences.count;
      count > 0 && count <= source.warmup)
    reading.add_doubt(fmt::format("network {} has no inference after the warm-up", network));
}

Reading sum_layers(const Source& source, std::string name, const Layers& layers, const Figure& figure) {
  std::vector<const mock::Timing*> timings;
  timings.reserve(layers.size());
  for (const mock::Layer* layer : layers) timings.push_back(&layer->executions);
  Reading reading = read_timings(std::move(name), timings, figure, source.warmup, "executions");
  const auto& incomplete = source.agent.timeline.incomplete_layers;
  for (const mock::Layer* layer : layers) {
    if (const auto why = incomplete.find(layer->name); why != incomplete.end()) reading.add_doubt(why->second);
    doubt_warmup(source, layer->network, figure, reading);
  }
  reading.add_doubt(source.agent.find_gap(Figures::layers));
  doubt_clock(source.agent.timeline, figure, reading);
  return reading;
}

/// Turns a total into its share of `whole`.
void divide(Reading& part, const Reading& whole, const mock::Agent& agent) {
  part.add_doubt(whole.doubt);
  part.add_doubt(missing_layers(agent));
  if (whole.value > 0)
    part.value /= whole.value;
  else if (part.lack.empty())
    part.lack = "no time in any layer";
}

/// A sum of no layers is 0, provided that others have run.
Readings sum_of_some(const Source& source, const Layers& matches, const Layers& all, const Figure& figure) {
  Reading reading{figure.name, real(matches.size())};
  if (figure.measure != Measure::members) {
    reading = sum_layers(source, figure.name, matches, figure);
    const Reading whole = sum_layers(source, "", all, figure);
    reading.lack = whole.lack;
    for (const mock::Layer* layer : matches) doubt_warmup(source, layer->network, figure, reading);
    if (figure.measure == Measure::share) divide(reading, whole, source.agent);
  }
  reading.add_doubt(missing_layers(source.agent));
  if (source.explains) reading.details = some_of(names_of(matches));
  return {{reading}};
}

std::vector<Reading> read_backends(const mock::Agent& agent, const std::string& name, const Layers& layers) {
  std::set<std::string_view> backends;
  for (const mock::Layer* layer : layers)
    std::ranges::copy(backends_of(*layer), std::inserter(backends, backends.end()));
  std::vector<Reading> readings;
  for (const std::string_view backend : backends) {
    readings.push_back({.name = name, .lack = backend.empty() ? "no backend" : "", .text = std::string(backend)});
    readings.back().add_doubt(agent.find_gap(Figures::layers));
  }
  return readings;
}

/// Counts and totals add up over networks and loads, and "the maximum is X" speaks of all together. In any other
/// figure, a mixture would hide a slow network.
bool is_per_network(Measure measure, const Source& source) {
  if (measure == Measure::min || measure == Measure::max) return !source.is_equation;
  return measure != Measure::count && measure != Measure::total;
}

/// For the layers of one name in one network: their figure in each load in which they ran.
std::vector<Reading> read_loads(const Source& source, const Reading& whole, const Layers& layers,
                                const Figure& figure) {
  std::vector<Reading> readings;
  for (std::size_t load = 0;; ++load) {
    std::vector<const mock::Timing*> timings;
    for (const mock::Layer* layer : layers) {
      if (load < layer->loads.size()) timings.push_back(&layer->loads[load]);
    }
    if (timings.empty()) break;
    const Reading reading = read_timings(whole.name, timings, figure, source.warmup, "executions");
    if (reading.lack.empty() && reading.value != whole.value)
      readings.push_back({.name = whole.name, .value = reading.value, .details = "in one load"});
  }
  const double percent = figure.measure == Measure::min ? 0 : figure.measure == Measure::max ? 100 : figure.percent;
  for (const mock::Layer* layer : layers) {
    if (!layer->other_loads) continue;
    const model::LoadRange& loads = *layer->other_loads;
    const auto [lowest, highest] = figure.measure == Measure::mean ? loads.mean() : loads.percentile(percent);
    readings.push_back({.name = whole.name, .value = lowest, .details = "the least that an earlier load can have"});
    readings.push_back({.name = whole.name, .value = highest, .details = "the most that an earlier load can have"});
  }
  return readings;
}

/// Reads the layers of one name in each network in which they ran.
class NetworkReader {
 public:
  NetworkReader(const Source& source, const Figure& figure, const Layers& all) : source_(source), figure_(figure) {
    if (figure.measure != Measure::share) return;
    std::map<std::uint32_t, Layers> by_network;
    for (const mock::Layer* layer : all) by_network[layer->network].push_back(layer);
    for (const auto& [network, layers] : by_network) totals_[network] = sum_layers(source, "", layers, figure);
  }

  [[nodiscard]] std::vector<Reading> read(const std::string& name, const Layers& layers) const {
    std::map<std::uint32_t, Layers> by_network;
    for (const mock::Layer* layer : layers) by_network[layer->network].push_back(layer);
    // A network in which the layer never ran has no time to bound, but one of them must have a time.
    const auto never_ran = [](const auto& entry) {
      return std::ranges::all_of(entry.second, [](const mock::Layer* layer) { return layer->executions.count == 0; });
    };
    std::erase_if(by_network, never_ran);
    if (by_network.empty()) return {sum_layers(source_, name, layers, figure_)};

    std::vector<Reading> readings;
    for (const auto& [network, own] : by_network) {
      Reading whole = sum_layers(source_, name, own, figure_);
      if (figure_.measure == Measure::share) divide(whole, totals_.at(network), source_.agent);
      std::vector<Reading> of_network{whole};
      if (source_.is_bound && figure_.kind == Kind::time)
        std::ranges::move(read_loads(source_, whole, own, figure_), std::back_inserter(of_network));
      for (Reading& reading : of_network) {
        if (by_network.size() > 1) reading.network = network;
        readings.push_back(std::move(reading));
      }
    }
    return readings;
  }

 private:
  const Source& source_;
  const Figure& figure_;
  std::map<std::uint32_t, Reading> totals_;
};

}  // namespace

support::Failure misspelt_backend(const mock::Agent& agent, std::string_view name) {
  static const Names known{"CpuRef",    "CpuAcc", "GpuAcc", "GpuFsa",        "TosaRef",
                           "EthosNAcc", "VsiNpu", "NpuAcc", "SampleDynamic", "EthosNRef"};
  std::set<std::string_view> seen;
  for (const mock::Layer& layer : agent.timeline.layers) seen.insert(layer.backends.begin(), layer.backends.end());
  if (name.empty() || is_glob(name) || !match_names(name, known).empty() ||
      !match_names(name, {seen.begin(), seen.end()}).empty())
    return std::nullopt;
  const std::string nearest = support::suggestion(name, {seen.begin(), seen.end()});
  if (nearest.empty()) return std::nullopt;
  return fmt::format("no backend {}{} If that name is meant, write it as a glob, with * at its end",
                     protocol::excerpt(name), nearest);
}

Readings read_layer(Source& source, const Figure& figure) {
  const mock::Agent& agent = source.agent;
  const Scope scope = scope_of(source, figure);
  if (scope.failure) return {{}, scope.failure};
  const mock::NamedTiming* unnamed = find_unnamed(agent, figure.name);
  std::map<std::string, Layers> by_name;
  for (const mock::Layer* layer : match_layers(agent, scope.layers, figure.name))
    by_name[unnamed != nullptr ? unnamed->name : layer->name].push_back(layer);

  Readings readings;
  if (by_name.empty()) readings.failure = source.no_match("layer", figure.name, names_of(scope.layers));
  // A layer that is missing could match too, and fail.
  const bool may_match_more =
      by_name.empty() || unnamed != nullptr || (is_glob(figure.name) && !by_name.contains(figure.name));
  if (const mock::Gap* gap = missing_layers(agent); gap != nullptr && may_match_more)
    return {{}, readings.failure.value_or("only some of the layers") + "; " + gap->reason};

  const NetworkReader by_network(source, figure, scope.layers);
  for (const auto& [name, layers] : by_name) {
    if (figure.measure == Measure::backend)
      std::ranges::move(read_backends(agent, name, layers), std::back_inserter(readings.all));
    else if (is_per_network(figure.measure, source))
      std::ranges::move(by_network.read(name, layers), std::back_inserter(readings.all));
    else
      readings.all.push_back(sum_layers(source, name, layers, figure));
  }
  return readings;
}

Readings read_layers(Source& source, const Figure& figure) {
  const Scope scope = scope_of(source, figure);
  if (scope.failure) return {{}, scope.failure};
  if (scope.layers.empty()) return {{}, "a network without any layer"};
  const Layers matches = match_layers(source.agent, scope.layers, figure.name);
  // A bound on time would hold for any misspelt name, so only a count can be 0.
  const bool is_of_time = figure.kind != Kind::number;
  if (is_of_time && matches.empty()) return {{}, source.no_match("layer", figure.name, names_of(scope.layers))};
  Readings readings = sum_of_some(source, matches, scope.layers, figure);
  if (is_of_time && std::ranges::all_of(matches, [](const mock::Layer* layer) { return layer->executions.count == 0; }))
    readings.all.front().lack = "0 executions";
  return readings;
}

Readings read_backend(Source& source, const Figure& figure) {
  Scope scope = scope_of(source, figure);
  if (scope.failure) return {{}, scope.failure};
  std::erase_if(scope.layers, [](const mock::Layer* layer) { return layer->input_or_output; });
  std::set<std::string_view> known;
  for (const mock::Layer* layer : scope.layers)
    std::ranges::copy(backends_of(*layer), std::inserter(known, known.end()));
  known.erase("");
  if (known.empty()) return {{}, "no layer with a backend"};
  if (support::Failure failure = misspelt_backend(source.agent, figure.name)) return {{}, std::move(failure)};
  const Names all(known.begin(), known.end());
  std::set<std::string_view> chosen;
  for (const std::size_t position : match_names(figure.name, all)) chosen.insert(all[position]);

  Layers matches;
  std::string doubt;
  for (const mock::Layer* layer : scope.layers) {
    const Names backends = backends_of(*layer);
    const auto matching = std::ranges::count_if(backends, [&](std::string_view one) { return chosen.contains(one); });
    if (matching > 0) matches.push_back(layer);
    if (matching > 0 && matching < std::ssize(backends) && figure.measure != Measure::members)
      doubt = fmt::format("the layer {} ran on several backends", protocol::excerpt(layer->name));
    if (layer->backends.empty() && layer->executions.count > 0)
      doubt = fmt::format("the layer {} ran on no known backend", protocol::excerpt(layer->name));
  }
  Readings readings = sum_of_some(source, matches, scope.layers, figure);
  readings.all.front().add_doubt(doubt);
  if (matches.empty()) readings.all.front().details = "the layers are on " + some_of(all);
  return readings;
}

Readings read_networks(Source& source, const Figure& /*figure*/) {
  const mock::Timeline& timeline = source.agent.timeline;
  if (timeline.packets == 0) return {{}, no_timeline(source.agent)};
  Reading reading{"", real(timeline.networks.size()), timeline.networks.empty() ? "0 networks" : ""};
  reading.add_doubt(missing_layers(source.agent));
  if (timeline.networks.empty() && timeline.inferences.count > 0)
    reading.add_doubt("inferences ran whose network was never described");
  return {{reading}};
}

Readings read_inferences(Source& source, const Figure& figure) {
  const mock::Agent& agent = source.agent;
  if (agent.timeline.packets == 0) return {{}, no_timeline(source.agent)};
  if (const mock::Gap* gap = agent.find_gap(Figures::inference_times); gap != nullptr && figure.kind == Kind::time)
    return {{}, "no times: " + gap->reason};
  std::vector<const mock::Timing*> timings{&agent.timeline.inferences};
  const Scope scope = scope_of(source, figure);
  if (figure.network) {
    if (scope.failure) return {{}, scope.failure};
    timings.clear();
    for (const mock::Network* network : scope.networks) timings.push_back(&network->inferences);
  }
  Reading reading = read_timings("", timings, figure, source.warmup, "inferences");
  reading.add_doubt(agent.find_gap(Figures::inferences));
  for (const mock::Network* network : scope.networks) doubt_warmup(source, network->number, figure, reading);
  doubt_clock(agent.timeline, figure, reading);
  return {{reading}};
}

}  // namespace gatord::script
