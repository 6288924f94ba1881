#include "server/model/withheld_times.hpp"

#include <algorithm>
#include <tuple>

#include "server/model/findings.hpp"

namespace gatord::model {
namespace {

void keep_count(mock::Timing& timing) { timing = {timing.count}; }

}  // namespace

void doubt_all_times(std::vector<mock::Gap>& gaps) {
  using enum mock::Gap::Figures;
  for (const auto figures : {layer_times, inference_times, span_times, job_times})
    add_gap(gaps, {figures, "the agent's times cannot be true (wrong-clock)"});
}

void withhold_times(mock::Agent& agent) {
  keep_count(agent.jobs.durations);
  mock::Timeline& timeline = agent.timeline;
  keep_count(timeline.inferences);
  for (mock::Network& network : timeline.networks) {
    keep_count(network.inferences);
    network.slowest.reset();
    network.typical.reset();
  }
  for (mock::Layer& layer : timeline.layers) {
    keep_count(layer.executions);
    std::ranges::for_each(layer.loads, keep_count);
    layer.other_loads.reset();
    layer.share = 0;
  }
  std::ranges::sort(timeline.layers, {},
                    [](const mock::Layer& layer) { return std::tie(layer.network, layer.position, layer.name); });
  for (auto* list : {&timeline.layers_by_name, &timeline.unnamed_layers, &timeline.other_spans}) {
    for (mock::NamedTiming& named : *list) {
      keep_count(named.timing);
      named.own_ns = 0;
    }
  }
  for (mock::SpanGroup& group : timeline.span_groups) {
    keep_count(group.timing);
    group.own_ns = 0;
  }
}

}  // namespace gatord::model
