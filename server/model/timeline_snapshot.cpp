// What TimelineFigures says of itself: networks with their reloads put together, and which figures mean nothing.

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "server/model/timeline_figures.hpp"

namespace gatord::model {
namespace {

using protocol::Code;
using Figures = mock::Gap::Figures;

std::vector<mock::NamedTiming> by_name(const std::multimap<std::string, const mock::Timing*>& layers) {
  std::vector<mock::NamedTiming> timings;
  for (auto entry = layers.begin(); entry != layers.end();) {
    mock::NamedTiming& named = timings.emplace_back(mock::NamedTiming{entry->first, *entry->second});
    if (const auto next = std::next(entry); next == layers.end() || next->first != named.name) {
      entry = next;
      continue;
    }
    Durations together;
    for (; entry != layers.end() && entry->first == named.name; ++entry) {
      if (entry->second->durations) together.merge(*entry->second->durations);
    }
    named.timing = together.timing();
  }
  return timings;
}

mock::Timing timing_of(const Durations& durations, bool has_times) {
  return has_times ? durations.timing() : mock::Timing{durations.count()};
}

void add_shares(mock::Timeline& timeline) {
  std::vector<double> totals(timeline.networks.size() + 1);
  for (const mock::Layer& layer : timeline.layers)
    totals[layer.network] += static_cast<double>(layer.executions.total_ns);
  for (mock::Layer& layer : timeline.layers) {
    if (layer.executions.total_ns > 0)
      layer.share = static_cast<double>(layer.executions.total_ns) / totals[layer.network];
  }
}

bool stands_still(const mock::Agent& agent) {
  std::uint64_t count = agent.trust(Figures::inference_times) ? agent.timeline.inferences.count : 0;
  std::uint64_t longest = agent.timeline.inferences.max_ns;
  for (const mock::Layer& layer : agent.timeline.layers) {
    count += layer.executions.count;
    longest = std::max(longest, layer.executions.max_ns);
  }
  return count > 0 && longest == 0;
}

}  // namespace

std::uint64_t TimelineFigures::inferences_without_layers() const {
  std::int64_t bare = 0;
  for (const Network& network : networks_) {
    // Some agents report only their inferences, and an asynchronous network has a finding of its own.
    if (!network.layers.empty() && !network.asynchronous) bare += network.bare_inferences;
  }
  return static_cast<std::uint64_t>(std::max<std::int64_t>(bare - stray_executions_, 0));
}

bool TimelineFigures::has_inference_times(const std::vector<Index>& loads, bool some_lack_layers) const {
  return std::ranges::none_of(loads, [&](Index load) {
    const Network& network = networks_[load - 1];
    return network.asynchronous || (some_lack_layers && network.bare_inferences > 0 && !network.layers.empty());
  });
}

bool TimelineFigures::lacks_executions(const Layer& layer) const {
  if (layer.network == 0) return false;
  const Network& network = networks_[layer.network - 1];
  return network.asynchronous && layer.runs() < network.inferences.count() + network.replaced.count();
}

void TimelineFigures::finish() {
  if (const std::uint64_t count = inferences_without_layers(); count > 0)
    findings_.add_loss({Code::inference_without_layers, findings_.packet_offset(), "executions of an inference", "none",
                        "one or more"},
                       {Findings::Figures::inference_times}, count);
  if (std::ranges::any_of(layers_, [this](const Layer& layer) { return lacks_executions(layer); }))
    findings_.mark_as_loss(Code::asynchronous_inference);
}

Hindsight TimelineFigures::hindsight() const {
  Hindsight outcomes(networks_.size() + 1);
  outcomes.front().has_inference_times = !asynchronous_;
  const bool some_lack_layers = inferences_without_layers() > 0;
  Index number = 0;
  for (const std::vector<Index>& loads : reloads_.networks()) {
    const LoadOutcome outcome{++number, has_inference_times(loads, some_lack_layers)};
    for (const Index load : loads) outcomes[load] = outcome;
  }
  if (findings_.has(Code::wrong_clock)) {
    for (LoadOutcome& outcome : outcomes) outcome = {outcome.network, false, false};
  }
  return outcomes;
}

Durations TimelineFigures::all_inferences() const {
  Durations all = inferences_of_no_network_;
  for (Index load = 1; load <= networks_.size(); ++load) {
    all.merge(renumbered(networks_[load - 1].inferences, load));
    all.merge(networks_[load - 1].replaced);
  }
  return all;
}

bool TimelineFigures::saturated() const {
  const auto is_saturated = [](const Layer& layer) {
    return layer.executions.saturated() || (layer.replaced && layer.replaced->executions.saturated());
  };
  return all_inferences().saturated() || std::ranges::any_of(layers_, is_saturated);
}

mock::Network TimelineFigures::describe_network(const std::vector<Index>& loads, bool has_times) const {
  mock::Network described{.name = networks_[loads.front() - 1].name, .loads = 0};
  Durations inferences;
  for (const Index load : loads) {
    const Network& network = networks_[load - 1];
    inferences.merge(renumbered(network.inferences, load));
    inferences.merge(renumbered(network.attributed_later, load));
    inferences.merge(network.replaced);
    inferences.merge(network.replaced_attributed_later);
    described.loads += network.loads;
  }
  described.inferences = timing_of(inferences, has_times);
  if (has_times) examples_.describe(loads.front(), described);
  return described;
}

std::vector<TimelineFigures::Copies> TimelineFigures::copies_of_layers(const std::vector<Index>& loads) const {
  std::vector<Copies> layers;
  for (const Index load : loads) {
    for (const Index index : layers_of(load)) {
      // A load can have gained or renamed layers since it was taken for a reload.
      const Layer& layer = layers_[index];
      const bool is_copy = layer.position <= layers.size() && layers[layer.position - 1].front()->name == layer.name;
      if (is_copy)
        layers[layer.position - 1].push_back(&layer);
      else
        layers.push_back({&layer});
    }
  }
  return layers;
}

std::vector<std::string> TimelineFigures::backends_of(const Copies& copies) const {
  // Every row repeats its backend's name, which would make one long name cost a lot.
  constexpr std::size_t longest_name = 128;
  constexpr std::size_t most_backends = 9;
  std::vector<std::string> names;
  const auto add = [&](Index backend) {
    const std::string_view name = backend_name(backend).substr(0, longest_name);
    if (!name.empty() && names.size() < most_backends && std::ranges::find(names, name) == names.end())
      names.emplace_back(name);
  };
  for (const Layer* copy : copies) {
    add(copy->backend);
    std::ranges::for_each(copy->more_backends, add);
  }
  return names;
}

bool TimelineFigures::is_input_or_output(const Copies& copies, bool is_armnn) const {
  std::uint64_t runs = 0;
  std::uint64_t passing_workloads = 0;
  std::uint64_t replaced_loads = 0;
  for (const Layer* copy : copies) {
    if (copy->has_own_workload) return false;
    runs += copy->runs();
    passing_workloads += copy->passing_workloads;
    if (copy->network != 0) replaced_loads += networks_[copy->network - 1].loads - 1;
  }
  // Another SDK may make workloads late for any layer, and one that is taken for an input could hide a fallback.
  const Layer& layer = *copies.front();
  const bool is_at_an_end =
      layer.network != 0 && (layer.position == 1 || layer.position == layers_of(layer.network).size());
  if (!is_armnn && !(is_at_an_end && runs > 1)) return false;
  // A load that takes another's place leaves its first workload behind.
  return passing_workloads > 0 && passing_workloads + replaced_loads >= runs;
}

mock::Layer TimelineFigures::describe_layer(const Copies& copies, bool is_armnn) const {
  const Layer& first = *copies.front();
  mock::Layer layer{.name = shown_name(first),
                    .backends = backends_of(copies),
                    .position = first.position,
                    .input_or_output = is_input_or_output(copies, is_armnn)};
  if (copies.size() == 1 && !first.replaced) {
    layer.executions = first.executions.timing();
    return layer;
  }
  Durations all;
  std::shared_ptr<LoadRange> range;
  for (const Layer* copy : copies) {
    if (copy->replaced) {
      all.merge(copy->replaced->executions);
      if (!range) range = std::make_shared<LoadRange>();
      range->merge(copy->replaced->range);
    }
    const Durations own = renumbered(copy->executions, copy->network, all.count());
    layer.loads.push_back(own.timing());
    all.merge(own);
  }
  layer.executions = all.timing();
  layer.other_loads = std::move(range);
  return layer;
}

std::string TimelineFigures::doubt_of(const Copies& copies, bool some_lack_layers) const {
  const auto has_bare_inferences = [this](const Layer* copy) {
    return copy->network != 0 && networks_[copy->network - 1].bare_inferences > 0;
  };
  if (std::ranges::any_of(copies, [this](const Layer* copy) { return lacks_executions(*copy); }))
    return "Arm NN leaves out the last executions of an asynchronous inference (asynchronous-inference)";
  if (some_lack_layers && std::ranges::any_of(copies, has_bare_inferences))
    return "the executions of some inferences are missing (inference-without-layers)";
  if (unattributed_ > 0 && std::ranges::all_of(copies, [](const Layer* copy) { return copy->runs() == 0; }))
    return fmt::format("{} executions belong to no known layer, and may be this one's", unattributed_);
  return {};
}

void TimelineFigures::describe(mock::Agent& agent) const {
  mock::Timeline& timeline = agent.timeline;
  const bool is_armnn = !agent.release.empty() || agent.speaks == mock::Protocol::profiler;
  const bool some_lack_layers = inferences_without_layers() > 0;
  std::vector<std::string_view> given_names;
  const auto add_layer = [&](const Copies& copies, Index network) {
    mock::Layer& layer = timeline.layers.emplace_back(describe_layer(copies, is_armnn));
    layer.network = network;
    given_names.emplace_back(copies.front()->name);
    if (const std::string doubt = doubt_of(copies, some_lack_layers); !doubt.empty())
      add_gap(agent.gaps, {Figures::layers, doubt, {{layer.name, ""}}});
    if (is_armnn && std::ranges::any_of(layer.backends, [this](const std::string& name) { return only_queues(name); }))
      add_gap(agent.gaps, {Figures::gpu_times,
                           "the timeline has only the queuing of work on a GPU; bound the inferences, or use Arm NN's "
                           "profiler (host-time)",
                           {{layer.name, ""}}});
  };
  for (const Layer& layer : layers_) {
    if (layer.network == 0) add_layer({&layer}, 0);
  }
  for (const std::vector<Index>& loads : reloads_.networks()) {
    timeline.networks.push_back(describe_network(loads, has_inference_times(loads, some_lack_layers)));
    const auto number = static_cast<Index>(timeline.networks.size());
    timeline.networks.back().number = number;
    for (const Copies& copies : copies_of_layers(loads)) add_layer(copies, number);
  }
  add_shares(timeline);

  std::multimap<std::string, const mock::Timing*> named;
  std::multimap<std::string, const mock::Timing*> unnamed;
  for (std::size_t i = 0; i < timeline.layers.size(); ++i) {
    named.emplace(timeline.layers[i].name, &timeline.layers[i].executions);
    if (is_unnamed(given_names[i])) unnamed.emplace(given_names[i], &timeline.layers[i].executions);
  }
  timeline.layers_by_name = by_name(named);
  timeline.unnamed_layers = by_name(unnamed);
  std::ranges::stable_sort(timeline.layers, {}, [](const mock::Layer& layer) {
    return std::pair(layer.network, ~layer.executions.total_ns);
  });

  timeline.inferences = timing_of(all_inferences(), !asynchronous_ && !some_lack_layers);
  timeline.unfinished_spans = unfinished_;
  timeline.unattributed_executions = unattributed_;
  timeline.open_spans = count_open_spans ? count_open_spans() : 0;
  if (waiting_)
    add_gap(agent.gaps, {Figures::layer_list, "some executions still wait for the description of their layers"});
  if (some_lack_layers)
    add_gap(agent.gaps, {Figures::inference_times, "some inferences have run none of their network's layers so far"});
  if (!stands_still(agent)) return;
  for (const Figures figures : {Figures::layer_times, Figures::inference_times})
    add_gap(agent.gaps, {figures, "every inference and layer took 0 ns, so the timeline's clock stands still"});
}

}  // namespace gatord::model
