#include "server/model/memory.hpp"

#include <string>
#include <vector>

#include "server/model/durations.hpp"
#include "server/model/labels.hpp"
#include "server/model/load_range.hpp"

namespace gatord::model {
namespace {

/// A short text lies inside its string.
template <class... Texts>
std::size_t on_heap(const Texts&... texts) {
  constexpr std::size_t overhead = 16;
  return ((texts.capacity() > std::string().capacity() ? texts.capacity() + overhead : 0) + ...);
}

template <class Item, class Extra>
std::size_t all_of(const std::vector<Item>& items, Extra extra) {
  std::size_t size = items.capacity() * sizeof(Item);
  for (const Item& item : items) size += extra(item);
  return size;
}

constexpr auto its_name = [](const auto& item) { return on_heap(item.name); };

std::size_t behind(const mock::Timing& timing) { return timing.durations ? timing.durations->memory() : 0; }

std::size_t behind_layer(const mock::Layer& layer) {
  return its_name(layer) + all_of(layer.backends, on_heap<std::string>) + behind(layer.executions) +
         all_of(layer.loads, behind) + (layer.other_loads ? sizeof(LoadRange) : 0);
}

std::size_t behind_preparation(const mock::Preparation* times) {
  return times != nullptr ? sizeof *times + behind(times->loading) + behind(times->optimizing) : 0;
}

std::size_t behind_finding(const mock::Finding& finding) {
  return on_heap(finding.problem.field, finding.problem.seen, finding.problem.allowed);
}

std::size_t steps_of(const std::optional<mock::Inference>& inference) {
  return inference ? inference->steps.capacity() * sizeof(mock::Inference::Step) : 0;
}

/// The layers of one name mostly share their durations with a single layer.
std::size_t named_timing(const mock::NamedTiming& named) {
  return its_name(named) + (named.timing.durations.use_count() == 1 ? behind(named.timing) : 0);
}

std::size_t behind_spans(const mock::Timeline& timeline) {
  const auto behind_group = [](const mock::SpanGroup& group) {
    return behind(group.timing) + group.parents.capacity() * sizeof(std::uint32_t);
  };
  return all_of(timeline.other_spans, named_timing) + all_of(timeline.span_groups, behind_group) +
         all_of(timeline.span_names, its_name) + all_of(timeline.lanes, its_name);
}

std::size_t behind_marker(const mock::Marker& marker) {
  return on_heap(marker.name, marker.family) + behind(marker.gaps) + marker.times_ns.capacity() * sizeof(std::int64_t);
}

}  // namespace

std::size_t memory_of(const mock::Series& series) {
  return sizeof series + series.history.capacity() * sizeof(mock::HistoryPoint) +
         on_heap(series.name, series.category, series.units, series.device, series.counter_set, series.qualifier);
}

std::size_t memory_of(const protocol::Directory& directory) {
  const auto texts = [](const protocol::Counter& counter) {
    return on_heap(counter.name, counter.description, counter.units);
  };
  return all_of(directory.devices, its_name) + all_of(directory.counter_sets, its_name) +
         all_of(directory.categories,
                [&](const auto& category) { return its_name(category) + all_of(category.counters, texts); });
}

std::size_t memory_of(const mock::Agent& agent) {
  const mock::Timeline& timeline = agent.timeline;
  const protocol::Metadata& metadata = agent.metadata;
  constexpr std::size_t per_node = 128;
  return sizeof agent + memory_of(agent.labels) +
         on_heap(agent.source, agent.recording, agent.session, metadata.info, metadata.hardware_version,
                 metadata.software_version, metadata.process_name, agent.gatord.reason) +
         all_of(agent.gatord.losses, [](const auto& loss) { return on_heap(loss.code, loss.message); }) +
         metadata.packet_versions.capacity() * sizeof(protocol::PacketVersion) +
         (agent.selection ? agent.selection->uids.capacity() * sizeof(protocol::Uid) : 0) +
         all_of(agent.series, [](const mock::Series& series) { return memory_of(series) - sizeof series; }) +
         all_of(agent.jobs.recent,
                [](const mock::Job& job) { return job.values.capacity() * sizeof(mock::Job::Value); }) +
         behind(timeline.inferences) + behind(agent.jobs.durations) + behind_preparation(agent.preparation.get()) +
         all_of(timeline.networks,
                [](const mock::Network& network) {
                  return its_name(network) + behind(network.inferences) + steps_of(network.slowest) +
                         steps_of(network.typical);
                }) +
         all_of(timeline.layers, behind_layer) + all_of(timeline.layers_by_name, named_timing) +
         behind_spans(timeline) + all_of(agent.annotations.markers, behind_marker) +
         all_of(agent.annotations.marker_families, behind_marker) +
         all_of(agent.annotations.visuals, [](const mock::Visual& visual) { return on_heap(visual.text); }) +
         agent.thread_names.size() * per_node +
         all_of(agent.gaps, [](const mock::Gap& gap) { return gap.items.size() * per_node; }) +
         all_of(agent.findings, behind_finding) + all_of(agent.faults, behind_finding) +
         all_of(agent.expectations,
                [](const mock::Expectation& line) { return on_heap(line.text, line.expected, line.seen); }) +
         all_of(agent.verdict.reasons,
                [](const mock::Reason& reason) { return on_heap(reason.code, reason.message); }) +
         all_of(agent.unreached, [](const mock::UnreachedLine& line) { return on_heap(line.text); });
}

}  // namespace gatord::model
