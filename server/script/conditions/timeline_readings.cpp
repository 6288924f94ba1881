#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "server/model/load_range.hpp"
#include "server/script/conditions/readings.hpp"
#include "support/text/text.hpp"

namespace gatord::script {
namespace {

using Figures = mock::Gap::Figures;

/// A layer without a backend has the empty name.
Names backends_of(const mock::Layer& layer) {
  return layer.backends.empty() ? Names{""} : Names(layer.backends.begin(), layer.backends.end());
}

/// The bare name of several unnamed layers, if the pattern is one.
const mock::NamedTiming* find_unnamed(const mock::Agent& agent, std::string_view pattern) {
  const auto& unnamed = agent.timeline.unnamed_layers;
  const auto found =
      std::ranges::find(unnamed, support::lower(pattern), [](const auto& one) { return support::lower(one.name); });
  return found == unnamed.end() ? nullptr : &*found;
}

Layers match_layers(const mock::Agent& agent, Scope& scope, std::string_view pattern) {
  const Layers& layers = scope.layers();
  Layers matches;
  if (const mock::NamedTiming* unnamed = find_unnamed(agent, pattern)) {
    const std::string numbered = (unnamed->name.empty() ? "(unnamed)" : unnamed->name) + " #";
    std::ranges::copy_if(layers, std::back_inserter(matches), [&](const mock::Layer* layer) {
      return layer->name == unnamed->name || layer->name.starts_with(numbered);
    });
    return matches;
  }
  for (const std::size_t position : scope.layer_names().find(pattern)) matches.push_back(layers[position]);
  return matches;
}

void doubt_clock(const Source& source, const Figure& figure, Reading& reading) {
  if (figure.kind != Kind::number) reading.add_doubt(source.agent.trust(Figures::layer_times));
}

/// Whose time is too short is in doubt, and not the whole that it is a share of.
void doubt_gpu(const Source& source, const Layers& layers, const Figure& figure, Reading& reading) {
  if (figure.kind == Kind::number) return;
  for (const mock::Layer* layer : layers) reading.add_doubt(source.agent.trust(Figures::gpu_times, layer->name));
}

Reading sum_layers(Source& source, std::string name, const Layers& layers, const Figure& figure) {
  std::vector<const mock::Timing*> timings;
  timings.reserve(layers.size());
  for (const mock::Layer* layer : layers) timings.push_back(&layer->executions);
  Reading reading = read_timings(std::move(name), timings, figure, source.warmup, "executions");
  for (const mock::Layer* layer : layers) {
    reading.add_doubt(source.agent.trust(Figures::layers, layer->name));
    doubt_warmup(source, layer->network, figure, reading);
  }
  reading.add_doubt(source.agent.trust(Figures::layers));
  doubt_clock(source, figure, reading);
  return reading;
}

/// The sum of `all`, which are the layers of those networks. Many conditions share it.
Reading sum_all_layers(Source& source, const NetworkFilter& networks, bool without_inputs_and_outputs,
                       const Layers& all, const Figure& figure) {
  const std::tuple key{networks, without_inputs_and_outputs, figure.measure, source.warmup};
  if (const auto known = source.layer_totals.find(key)) return *known;
  return *source.layer_totals.keep(key, sum_layers(source, "", all, figure), 1);
}

/// Turns a total into its share of `whole`.
void divide(Reading& part, const Reading& whole, const mock::Agent& agent) {
  part.add_doubt(whole.doubt);
  part.add_doubt(agent.trust(Figures::layer_list));
  if (whole.value > 0)
    part.value /= whole.value;
  else if (part.lack.empty())
    part.lack = "no time in any layer";
}

/// A sum of no layers is 0, provided that others have run.
Readings sum_of_some(Source& source, const Layers& matches, const Layers& all, bool without_inputs_and_outputs,
                     const Figure& figure) {
  Reading reading{figure.name, real(matches.size())};
  if (figure.measure != Measure::members) {
    reading = sum_layers(source, figure.name, matches, figure);
    const Reading whole = sum_all_layers(source, figure.network, without_inputs_and_outputs, all, figure);
    reading.lack = whole.lack;
    doubt_gpu(source, matches, figure, reading);
    for (const mock::Layer* layer : matches) doubt_warmup(source, layer->network, figure, reading);
    if (figure.measure == Measure::share) divide(reading, whole, source.agent);
  }
  reading.add_doubt(source.agent.trust(Figures::layer_list));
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
    readings.back().add_doubt(agent.trust(Figures::layers));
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
std::vector<Reading> read_each_network(Source& source, const std::string& name, const Layers& layers,
                                       const Figure& figure) {
  // Quick layers must not hide a slow one of the same name either. Only the bare name of unnamed ones means them all.
  const bool is_per_layer =
      figure.kind == Kind::time && !source.is_equation && find_unnamed(source.agent, figure.name) == nullptr;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Layers> groups;  // By network and position.
  for (const mock::Layer* layer : layers) groups[{layer->network, is_per_layer ? layer->position : 0}].push_back(layer);
  // A network in which the layer never ran has no time to bound, but one of them must have a time.
  const auto never_ran = [](const auto& entry) {
    return std::ranges::all_of(entry.second, [](const mock::Layer* layer) { return layer->executions.count == 0; });
  };
  std::erase_if(groups, never_ran);
  if (groups.empty()) return {sum_layers(source, name, layers, figure)};

  std::vector<Reading> readings;
  const bool has_several_networks = groups.begin()->first.first != groups.rbegin()->first.first;
  for (const auto& [place, own] : groups) {
    const std::uint32_t network = place.first;
    Reading whole = sum_layers(source, name, own, figure);
    if (figure.measure == Measure::share) {
      const Reading total = sum_all_layers(source, network, false, source.layers().layers_of(network), figure);
      divide(whole, total, source.agent);
    }
    std::vector<Reading> of_network{whole};
    if (source.is_bound && figure.kind == Kind::time)
      std::ranges::move(read_loads(source, whole, own, figure), std::back_inserter(of_network));
    for (Reading& reading : of_network) {
      if (has_several_networks) reading.network = network;
      readings.push_back(std::move(reading));
    }
  }
  return readings;
}

/// For the sum of the layers on some backends. The reason names the last layer in doubt.
void doubt_backends(const Backends& backends, const std::set<std::string_view>& chosen, const Layers& matches,
                    Measure measure, Reading& sum) {
  const auto is_chosen = [&](const std::string& backend) { return chosen.contains(backend); };
  const mock::Layer* mixed = nullptr;
  for (const mock::Layer* layer : matches) {
    if (measure != Measure::members && !std::ranges::all_of(layer->backends, is_chosen)) mixed = layer;
  }
  const mock::Layer* unknown = backends.last_unknown;
  if (unknown != nullptr && (mixed == nullptr || mixed < unknown))
    sum.add_doubt(fmt::format("the layer {} ran on no known backend", protocol::excerpt(unknown->name)));
  if (mixed != nullptr)
    sum.add_excess(fmt::format("the layer {} ran on several backends", protocol::excerpt(mixed->name)));
}

}  // namespace

Scoped scope_of(Source& source, const Figure& figure) {
  const mock::Timeline& timeline = source.agent.timeline;
  if (timeline.packets == 0) return {.failure = no_timeline(source.agent)};
  if (timeline.networks.empty() && timeline.layers.empty())
    return {.failure = "a timeline that never described a network"};
  if (std::shared_ptr<Scope> scope = source.layers().scope(figure.network)) return {std::move(scope)};
  if (const auto* name = std::get_if<std::string>(&*figure.network))
    return {.failure = source.no_match("network", *name, source.layers().network_names().names())};
  return {.failure = fmt::format("no network {}: they count from 1, and the agent has {}",
                                 std::get<std::uint32_t>(*figure.network), timeline.networks.size())};
}

void doubt_warmup(const Source& source, std::uint32_t network, const Figure& figure, Reading& reading) {
  if (network == 0 || figure.kind == Kind::number || !reading.lack.empty()) return;
  if (const std::uint64_t count = source.agent.timeline.networks.at(network - 1).inferences.count;
      count > 0 && count <= source.warmup)
    reading.add_doubt(fmt::format("network {} has no inference after the warm-up", network));
}

support::Failure misspelt_backend(Source& source, std::string_view name) {
  static const Names known{"CpuRef",    "CpuAcc", "GpuAcc", "GpuFsa",        "TosaRef",
                           "EthosNAcc", "VsiNpu", "NpuAcc", "SampleDynamic", "EthosNRef"};
  NameIndex& seen = source.layers().backend_names();
  if (name.empty() || is_glob(name) || !seen.find(name).empty() || !match_names(name, known).empty())
    return std::nullopt;
  const std::string nearest = support::suggestion(name, {seen.names().begin(), seen.names().end()});
  if (nearest.empty()) return std::nullopt;
  return fmt::format("no backend {}{} If that name is meant, write it as a glob, with * at its end",
                     protocol::excerpt(name), nearest);
}

Readings read_layer(Source& source, const Figure& figure) {
  const mock::Agent& agent = source.agent;
  const auto [scope, failure] = scope_of(source, figure);
  if (failure) return {{}, failure};
  const mock::NamedTiming* unnamed = find_unnamed(agent, figure.name);
  std::map<std::string, Layers> by_name;
  for (const mock::Layer* layer : match_layers(agent, *scope, figure.name))
    by_name[unnamed != nullptr ? unnamed->name : layer->name].push_back(layer);

  Readings readings;
  if (by_name.empty()) readings.failure = source.no_match("layer", figure.name, scope->layer_names().names());
  // A layer that is missing could match too, and fail.
  const bool may_match_more =
      by_name.empty() || unnamed != nullptr || (is_glob(figure.name) && !by_name.contains(figure.name));
  if (const mock::Trust trust = agent.trust(Figures::layer_list); !trust && may_match_more)
    return {{}, fmt::format("{}; {}", readings.failure.value_or("only some of the layers"), trust.doubt)};

  for (const auto& [name, layers] : by_name) {
    if (figure.measure == Measure::backend)
      std::ranges::move(read_backends(agent, name, layers), std::back_inserter(readings.all));
    else if (is_per_network(figure.measure, source))
      std::ranges::move(read_each_network(source, name, layers, figure), std::back_inserter(readings.all));
    else
      readings.all.push_back(sum_layers(source, name, layers, figure));
    if (figure.measure != Measure::backend) doubt_gpu(source, layers, figure, readings.all.back());
  }
  return readings;
}

Readings read_layers(Source& source, const Figure& figure) {
  const auto [scope, failure] = scope_of(source, figure);
  if (failure) return {{}, failure};
  if (scope->layers().empty()) return {{}, "a network without any layer"};
  const Layers matches = match_layers(source.agent, *scope, figure.name);
  // A bound on time would hold for any misspelt name, so only a count can be 0.
  const bool is_of_time = figure.kind != Kind::number;
  if (is_of_time && matches.empty()) return {{}, source.no_match("layer", figure.name, scope->layer_names().names())};
  Readings readings = sum_of_some(source, matches, scope->layers(), false, figure);
  if (is_of_time && std::ranges::all_of(matches, [](const mock::Layer* layer) { return layer->executions.count == 0; }))
    readings.all.front().lack = "0 executions";
  return readings;
}

Readings read_backend(Source& source, const Figure& figure) {
  const auto [scope, failure] = scope_of(source, figure);
  if (failure) return {{}, failure};
  Backends& backends = scope->backends();
  const Names& all = backends.names.names();
  if (all.empty()) return {{}, "no layer with a backend"};
  if (support::Failure misspelt = misspelt_backend(source, figure.name)) return {{}, std::move(misspelt)};

  std::set<std::string_view> chosen;
  Layers matches;
  for (const std::size_t position : backends.names.find(figure.name)) {
    chosen.insert(all[position]);
    const Layers& own = backends.layers_by_name[position];
    matches.insert(matches.end(), own.begin(), own.end());
  }
  // A layer that ran on several of them counts once.
  std::ranges::sort(matches);
  matches.erase(std::unique(matches.begin(), matches.end()), matches.end());

  Readings readings = sum_of_some(source, matches, backends.layers, true, figure);
  doubt_backends(backends, chosen, matches, figure.measure, readings.all.front());
  if (matches.empty()) readings.all.front().details = "the layers are on " + some_of(all);
  return readings;
}

Readings read_networks(Source& source, const Figure& /*figure*/) {
  const mock::Timeline& timeline = source.agent.timeline;
  if (timeline.packets == 0) return {{}, no_timeline(source.agent)};
  Reading reading{"", real(timeline.networks.size()), timeline.networks.empty() ? "0 networks" : ""};
  reading.add_doubt(source.agent.trust(Figures::layer_list));
  if (timeline.networks.empty() && timeline.inferences.count > 0)
    reading.add_doubt("inferences ran whose network was never described");
  return {{reading}};
}

Readings read_inferences(Source& source, const Figure& figure) {
  const mock::Agent& agent = source.agent;
  if (agent.timeline.packets == 0) return {{}, no_timeline(source.agent)};
  if (const mock::Trust trust = agent.trust(Figures::inference_times); !trust && figure.kind == Kind::time)
    return {{}, fmt::format("no times: {}", trust.doubt)};
  std::vector<const mock::Timing*> timings{&agent.timeline.inferences};
  const auto [scope, failure] = scope_of(source, figure);
  if (figure.network) {
    if (failure) return {{}, failure};
    timings.clear();
    for (const mock::Network* network : scope->networks()) timings.push_back(&network->inferences);
  }
  Reading reading = read_timings("", timings, figure, source.warmup, "inferences");
  reading.add_doubt(agent.trust(Figures::inferences));
  if (scope) {
    for (const mock::Network* network : scope->networks()) doubt_warmup(source, network->number, figure, reading);
  }
  doubt_clock(source, figure, reading);
  return {{reading}};
}

}  // namespace gatord::script
