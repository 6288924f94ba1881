#include "server/report/machine/json_figures.hpp"

#include <algorithm>

namespace gatord::report {

using support::JsonWriter;

namespace {

void write_counter(JsonWriter& json, const protocol::Counter& counter) {
  json.field("uid", counter.annotation_id.value_or(counter.uid));
  json.field("max_uid", counter.annotation_id.value_or(counter.max_uid));
  json.field("name", counter.name);
  json.field("description", counter.description);
  json.field("units", counter.units);
  json.field("class", name_of(counter.counter_class));
  json.field("interpolation", name_of(counter.interpolation));
  json.field("multiplier", counter.multiplier);
  json.field("device_uid", counter.device_uid);
  json.field("counter_set_uid", counter.counter_set_uid);
}

/// Each step is [position, start_ns, duration_ns].
void write_inference(JsonWriter& json, std::string_view key, const mock::Inference& inference) {
  json.key(key).open_object();
  json.field("number", inference.number);
  json.field("duration_ns", inference.duration_ns);
  json.field("steps_left_out", inference.steps_left_out);
  json.key("steps").open_array();
  for (const mock::Inference::Step& step : inference.steps) {
    json.open_array();
    json.value(step.position);
    json.value(step.start_ns);
    json.value(step.duration_ns);
    json.close();
  }
  json.close();
  json.close();
}

void write_tensor(JsonWriter& json, const mock::Tensor& tensor) {
  json.values("shape", tensor.shape);
  json.field("type", tensor.type);
}

void write_details(JsonWriter& json, const mock::Layer& layer) {
  const mock::LayerDetails& details = *layer.details;
  const auto write = [&](const mock::Tensor& tensor) { write_tensor(json, tensor); };
  json.field("kind", details.kind);
  if (!details.inputs.empty()) json.objects("inputs", details.inputs, write);
  if (details.weights) {
    json.key("weights").open_object();
    write(*details.weights);
    json.close();
  }
  if (!details.outputs.empty()) json.objects("outputs", details.outputs, write);
  if (details.multiply_adds > 0) json.field("multiply_adds", details.multiply_adds);
  if (layer.multiply_adds_per_second() > 0) json.field("multiply_adds_per_second", layer.multiply_adds_per_second());
}

void write_kernel(JsonWriter& json, const mock::Kernel& kernel) {
  json.field("name", kernel.name);
  json.field("backend", kernel.backend);
  json.field("network", kernel.network);
  write_timing(json, "executions", kernel.executions);
  json.field("share", kernel.share);
}

void write_span_times(JsonWriter& json, const mock::Agent& agent, const std::string& name, const mock::Timing& timing,
                      std::uint64_t own_ns) {
  write_timing(json, "count", timing);
  if (agent.trust(mock::Gap::Figures::own_times, name)) json.field("own_ns", own_ns);
  if (const mock::Trust trust = agent.trust(mock::Gap::Figures::span_times, name); !trust)
    json.field("untrusted", trust.doubt);
}

void write_group(JsonWriter& json, const mock::Agent& agent, const mock::SpanGroup& group) {
  const mock::Timeline& timeline = agent.timeline;
  const mock::NamedTiming& span = timeline.other_spans[group.span];
  json.field("name", span.name);
  json.field("kind", span.kind);
  if (group.lane) {
    const mock::Lane& lane = timeline.lanes[*group.lane];
    json.field(lane.is_channel ? "channel" : "track", lane.number);
    if (!lane.name.empty()) json.field(lane.is_channel ? "channel_name" : "track_name", lane.name);
    if (!lane.group.empty()) json.field(lane.is_channel ? "group" : "view", lane.group);
  }
  if (group.thread) {
    json.field("thread", *group.thread);
    if (const auto named = agent.thread_names.find(*group.thread); named != agent.thread_names.end())
      json.field("thread_name", named->second);
  }
  if (agent.trust(mock::Gap::Figures::span_parents)) {
    json.key("parents").open_array();
    for (const std::uint32_t parent : group.parents) json.value(timeline.span_names[parent].name);
    json.close();
  }
  write_span_times(json, agent, span.name, group.timing, group.own_ns);
}

}  // namespace

void write_metadata(JsonWriter& json, const protocol::Metadata& metadata) {
  json.key("metadata").open_object();
  json.field("pid", metadata.pid);
  json.field("process_name", metadata.process_name);
  json.field("info", metadata.info);
  json.field("hardware_version", metadata.hardware_version);
  json.field("software_version", metadata.software_version);
  json.close();
}

void write_directory(JsonWriter& json, const protocol::Directory& directory) {
  json.objects("devices", directory.devices, [&](const protocol::Device& device) {
    json.field("uid", device.uid);
    json.field("name", device.name);
    json.field("cores", device.cores);
  });
  json.objects("counter_sets", directory.counter_sets, [&](const protocol::CounterSet& set) {
    json.field("uid", set.uid);
    json.field("name", set.name);
    json.field("count", set.count);
  });
  json.objects("categories", directory.categories, [&](const protocol::Category& category) {
    json.field("name", category.name);
    json.objects("counters", category.counters,
                 [&](const protocol::Counter& counter) { write_counter(json, counter); });
  });
}

void write_series(JsonWriter& json, const mock::Series& series) {
  json.field("uid", series.id);
  json.field("name", series.name);
  json.field("core", series.core);
  json.field("category", series.category);
  json.field("class", name_of(series.counter_class));
  json.field("units", series.units);
  json.field("samples", series.samples);
  json.field("raw_sum", series.raw_sum);
  json.field("total", series.total());
  json.field("min", series.min());
  json.field("mean", series.mean());
  json.field("max", series.max());
  json.field("last", series.last());
  if (!series.device.empty()) json.field("device", series.device);
  if (!series.qualifier.empty()) json.field("label", series.label());
  if (series.replaced) json.field("replaced", true);
}

void write_history(JsonWriter& json, const mock::Series& series) {
  json.field("per_core", series.per_core);
  json.field("multiplier", series.multiplier);
  json.field("interpolation", name_of(series.interpolation));
  json.field("first_timestamp_ns", series.first_timestamp_ns);
  std::vector<std::uint64_t> samples;
  json.key("history").open_array();
  for (const mock::HistoryPoint& point : series.history) {
    const auto scale = [&](long double raw) { return static_cast<double>(series.scale(raw)); };
    const double lowest = scale(series.multiplier > 0 ? point.raw_min : point.raw_max);
    const double highest = scale(series.multiplier > 0 ? point.raw_max : point.raw_min);
    samples.push_back(point.samples);
    json.open_array();
    json.value(point.timestamp_ns);
    for (const double value : {lowest, scale(point.raw_sum) / static_cast<double>(point.samples), highest})
      json.value(value);
    json.close();
  }
  json.close();
  json.values("history_samples", samples);
}

void write_timing_object(JsonWriter& json, std::string_view key, const mock::Timing& timing) {
  json.key(key).open_object();
  write_timing(json, "count", timing);
  json.close();
}

void write_timing(JsonWriter& json, std::string_view count_key, const mock::Timing& timing) {
  json.field(count_key, timing.count);
  json.field("total_ns", timing.total_ns);
  json.field("min_ns", timing.min_ns);
  json.field("mean_ns", timing.mean_ns());
  json.field("p50_ns", timing.p50_ns);
  json.field("p95_ns", timing.p95_ns);
  json.field("p99_ns", timing.p99_ns);
  json.field("max_ns", timing.max_ns);
}

void write_jobs(JsonWriter& json, const mock::Agent& agent) {
  const mock::Jobs& jobs = agent.jobs;
  json.key("jobs").open_object();
  json.field("paired", jobs.paired);
  json.field("unpaired", jobs.unpaired);
  if (jobs.paired > 0) write_timing(json, "timed", jobs.durations);
  json.objects("recent", jobs.recent, [&](const mock::Job& job) {
    json.field("object_id", job.object_id);
    json.field("start_ns", job.start_ns);
    json.field("end_ns", job.end_ns);
    json.objects("values", job.values, [&](const mock::Job::Value& value) {
      json.field("uid", value.uid);
      json.field("raw_before", value.before);
      json.field("raw_after", value.after);
    });
    std::vector<mock::Job::Value> deltas = job.values;
    std::erase_if(deltas, [&](const mock::Job::Value& value) {
      const auto series = std::ranges::lower_bound(agent.series, value.uid, {}, &mock::Series::uid);
      return series == agent.series.end() || series->counter_class != protocol::CounterClass::delta;
    });
    json.objects("events", deltas, [&](const mock::Job::Value& value) {
      json.field("uid", value.uid);
      json.field("raw_sum", value.during);
    });
  });
  json.close();
}

void write_spans(JsonWriter& json, const mock::Agent& agent) {
  json.objects("spans", agent.timeline.other_spans, [&](const mock::NamedTiming& span) {
    json.field("name", span.name);
    json.field("kind", span.kind);
    write_span_times(json, agent, span.name, span.timing, span.own_ns);
  });
}

void write_markers(JsonWriter& json, const mock::Annotations& annotations) {
  const auto write = [&](const mock::Marker& marker) {
    json.field("name", marker.name);
    json.field("count", marker.count);
    if (marker.count < 2) return;
    json.field("period_ns", static_cast<double>(marker.period_ns()));
    if (marker.period_ns() > 0) json.field("rate", static_cast<double>(1e9L / marker.period_ns()));
    json.field("first_gap_ns", static_cast<std::uint64_t>(marker.first_gap_ns()));
    if (marker.gaps.count > 0) write_timing_object(json, "gaps", marker.gaps);
  };
  json.objects("markers", annotations.markers, write);
  json.objects("marker_families", annotations.marker_families, write);
}

void write_timeline(JsonWriter& json, const mock::Agent& agent, bool with_history) {
  const mock::Timeline& timeline = agent.timeline;
  json.key("timeline").open_object();
  json.field("packets", timeline.packets);
  json.field("inferences", timeline.inferences.count);
  write_timing_object(json, "inference_time", timeline.inferences);
  json.objects("networks", timeline.networks, [&](const mock::Network& network) {
    json.field("network", network.number);
    json.field("name", network.name);
    json.field("loads", network.loads);
    write_timing(json, "inferences", network.inferences);
    if (network.gpu_waits.count > 0) write_timing_object(json, "gpu_waits", network.gpu_waits);
    if (with_history && network.slowest) write_inference(json, "slowest", *network.slowest);
    if (with_history && network.typical) write_inference(json, "typical", *network.typical);
  });
  json.objects("layers", timeline.layers, [&](const mock::Layer& layer) {
    json.field("name", layer.name);
    json.field("backend", layer.backends_text());
    json.field("network", layer.network);
    json.field("position", layer.position);
    if (const mock::Trust trust = agent.trust(mock::Gap::Figures::layers, layer.name); !trust)
      json.field("incomplete", trust.doubt);
    if (const mock::Trust trust = agent.trust(mock::Gap::Figures::layer_times); !trust)
      json.field("untrusted", trust.doubt);
    write_timing(json, "executions", layer.executions);
    json.field("share", layer.share);
    if (layer.details) write_details(json, layer);
  });
  if (!timeline.kernels.empty())
    json.objects("kernels", timeline.kernels, [&](const mock::Kernel& kernel) { write_kernel(json, kernel); });
  json.objects("other_spans", timeline.other_spans, [&](const mock::NamedTiming& span) {
    json.field("name", span.name);
    write_span_times(json, agent, span.name, span.timing, span.own_ns);
  });
  if (!timeline.span_groups.empty())
    json.objects("span_groups", timeline.span_groups,
                 [&](const mock::SpanGroup& group) { write_group(json, agent, group); });
  json.field("unfinished_spans", timeline.unfinished_spans);
  json.field("unattributed_executions", timeline.unattributed_executions);
  json.close();
}

}  // namespace gatord::report
