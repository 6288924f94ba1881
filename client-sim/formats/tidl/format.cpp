// A TIDL log as an agent. Each consistent frame is an inference. Each chain of devices is a network, so that a layer
// has one backend, and its layers are the frame's stages and calls.

#include <algorithm>
#include <map>

#include "client-sim/formats/formats.hpp"
#include "client-sim/formats/tidl/report.hpp"

namespace gatord::sim {
namespace tidl {
namespace {

using protocol::Guid;

enum CounterUid : protocol::Uid { frames_uid, flagged_uid, latency_uid };

struct Part {
  std::string_view name;
  Component component;
  Interval interval;
};

std::vector<Part> parts_of(const Frame& frame) {
  std::vector<Part> parts;
  for (const Component stage : {eo1, eo2}) {
    if (frame.has(stage)) parts.push_back({component_names.at(stage), stage, frame.span(stage)});
  }
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (frame.stamps[i].any()) parts.push_back({calls[i].name, calls[i].component, frame.stamps[i]});
  }
  return parts;
}

/// The pipeline's own calls belong to all its devices.
std::string backend_of(const Frame& frame, Component component) {
  const std::optional<Device>& device = frame.devices.at(component);
  return device ? device->name() : component == eop ? frame.device_names() : "unknown";
}

std::uint64_t nanoseconds(std::int64_t microseconds) { return static_cast<std::uint64_t>(microseconds) * 1000; }

class TidlTrace : public Trace {
 public:
  explicit TidlTrace(const TraceInput& input) : frames_(read(input)) {}

  void print_report(const support::Sink& out, const support::Terminal& terminal) override {
    tidl::print_report(frames_, out, terminal);
  }
  void print_fields(const support::Sink& out) override { tidl::print_fields(frames_, out); }
  void print_json(support::JsonWriter& json) override { tidl::print_json(frames_, json); }

  Identity identity() override {
    std::ranges::stable_sort(frames_, {}, [](const Frame& frame) { return frame.extent().end; });
    const protocol::Category category{
        "Tidl_Frames",
        {
            {frames_uid, frames_uid, "Frames", "Frames with consistent stamps", "frames"},
            {flagged_uid, flagged_uid, "Inconsistent frames", "Frames with stale or missing stamps", "frames"},
            {latency_uid, latency_uid, "Frame latency", "From a frame's first stamp to its last", "us",
             protocol::CounterClass::absolute, protocol::Interpolation::step},
        }};
    return {.metadata = {.info = "TI TIDL timestamp log", .software_version = "gatord-sim", .process_name = "tidl"},
            .directory = std::make_shared<const protocol::Directory>(protocol::Directory{.categories = {category}}),
            .has_timeline = true};
  }

  void describe_networks(protocol::TimelineBuilder& timeline) override {
    for (const Frame& frame : frames_) {
      if (!frame.flaw.empty()) continue;
      const auto [entry, is_new] = networks_.try_emplace(frame.device_names());
      Network& network = entry->second;
      if (is_new) timeline.declare_network(network.guid = timeline.new_guid(), entry->first);
      for (const Part& part : parts_of(frame)) {
        if (network.workloads.contains(part.name)) continue;
        const Guid layer = timeline.new_guid();
        timeline.declare_layer(layer, network.guid, part.name);
        timeline.declare_workload(network.workloads[part.name] = timeline.new_guid(), layer,
                                  backend_of(frame, part.component));
      }
    }
  }

  bool next(Capture& capture, protocol::TimelineBuilder* timeline) override {
    if (sent_ == frames_.size()) return false;
    const Frame& frame = frames_[sent_++];
    const Interval extent = frame.extent();
    const bool consistent = frame.flaw.empty();
    capture.timestamp = nanoseconds(std::max(extent.start, extent.end));
    capture.samples = {{frames_uid, consistent ? 1U : 0U}, {flagged_uid, consistent ? 0U : 1U}};
    if (!consistent) return true;
    capture.samples.push_back(
        {latency_uid, static_cast<std::uint32_t>(std::min<std::int64_t>(extent.length(), UINT32_MAX))});
    if (timeline == nullptr) return true;

    const Network& network = networks_.at(frame.device_names());
    const std::uint64_t thread = free_lane(extent);
    const Guid inference = timeline->begin_inference(network.guid, nanoseconds(extent.start), thread);
    for (const Part& part : parts_of(frame)) {
      const Guid execution = timeline->begin_execution(network.workloads.at(part.name), inference,
                                                       nanoseconds(part.interval.start), thread);
      timeline->end(execution, nanoseconds(part.interval.end), thread);
    }
    timeline->end(inference, nanoseconds(extent.end), thread);
    return true;
  }

 private:
  struct Network {
    Guid guid = 0;
    std::map<std::string_view, Guid> workloads;
  };

  /// The log names no threads. Frames that overlap get different made-up ones, so that a viewer can show them.
  std::uint64_t free_lane(const Interval& extent) {
    constexpr std::size_t most_lanes = 64;
    auto lane = std::ranges::find_if(lane_ends_, [&](std::int64_t end) { return end <= extent.start; });
    if (lane == lane_ends_.end())
      lane = lane_ends_.size() < most_lanes ? lane_ends_.insert(lane, 0) : lane_ends_.begin();
    *lane = extent.end;
    return static_cast<std::uint64_t>(lane - lane_ends_.begin()) + 1;
  }

  std::vector<Frame> frames_;
  std::map<std::string, Network> networks_;
  std::vector<std::int64_t> lane_ends_;
  std::size_t sent_ = 0;
};

}  // namespace
}  // namespace tidl

OpenTrace prepare_tidl(std::vector<support::Option>& /*options*/) {
  return [](const TraceInput& input) { return std::make_unique<tidl::TidlTrace>(input); };
}

}  // namespace gatord::sim
