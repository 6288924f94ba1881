#pragma once

// What was measured of an agent, as plain values: its counters, its timeline and its jobs.

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gatord/protocol/directory.hpp"

namespace gatord::model {
class Durations;
class LoadRange;
}  // namespace gatord::model

namespace gatord::mock {

/// A run of consecutive samples, for plotting. Values are raw.
struct HistoryPoint {
  std::uint64_t timestamp_ns = 0;  ///< Of the run's last sample.
  std::uint64_t samples = 0;
  double raw_sum = 0;
  std::int64_t raw_min = 0;
  std::int64_t raw_max = 0;
};

/// One counter on one core.
struct Series {
  protocol::Uid uid = 0;
  std::uint32_t core = 0;
  bool per_core = false;
  bool replaced = false;  ///< A later directory gave the UID another meaning, or dropped it.
  protocol::CounterClass counter_class = protocol::CounterClass::delta;
  std::string name;
  std::string category;
  std::string units;
  double multiplier = 1;

  std::uint64_t samples = 0;
  std::int64_t raw_sum = 0;  ///< The nearest that fits, if it is `saturated`.
  std::int64_t raw_min = INT64_MAX;
  std::int64_t raw_max = INT64_MIN;
  std::int64_t raw_last = 0;
  std::uint64_t last_capture = 0;  ///< The number of the capture that held `raw_last`.
  std::vector<HistoryPoint> history;
  std::string device;  ///< These two are names, and empty for none.
  std::string counter_set;
  std::string qualifier;  ///< If other counters have this name: the device, set or category that tells it apart.
  std::int64_t raw_first = 0;
  std::uint64_t first_timestamp_ns = 0;
  std::uint64_t last_timestamp_ns = 0;
  std::uint32_t id = 0;       ///< What the agent calls it: the UID, or an annotating process's id for the counter.
  std::uint32_t divisor = 0;  ///< If it is not 0, it is the exact inverse of the multiplier.
  bool saturated = false;
  protocol::Interpolation interpolation = protocol::Interpolation::linear;

  /// The name, with the qualifier if there is one: "busy (NPU1)".
  [[nodiscard]] std::string label() const;

  /// What a person reads for a raw value, with more bits than a double has.
  [[nodiscard]] long double scale(long double raw) const { return divisor != 0 ? raw / divisor : raw * multiplier; }
  struct Scaled {
    long double total;
    long double min;
    long double max;
    long double first;
    long double last;
  };
  [[nodiscard]] Scaled scaled() const;

  [[nodiscard]] double total() const { return static_cast<double>(scaled().total); }
  [[nodiscard]] double mean() const { return total() / static_cast<double>(samples); }
  [[nodiscard]] double min() const { return static_cast<double>(scaled().min); }
  [[nodiscard]] double max() const { return static_cast<double>(scaled().max); }
  [[nodiscard]] double last() const { return static_cast<double>(scaled().last); }
};

/// Percentiles are by nearest rank, and within 1%. The rest is exact.
struct Timing {
  std::uint64_t count = 0;
  std::uint64_t total_ns = 0;
  std::uint64_t min_ns = 0;
  std::uint64_t p50_ns = 0;
  std::uint64_t p95_ns = 0;
  std::uint64_t p99_ns = 0;
  std::uint64_t max_ns = 0;
  std::shared_ptr<const model::Durations> durations;  ///< For conditions on other percentiles, and on warm-up.

  [[nodiscard]] double mean_ns() const {
    return count == 0 ? 0 : static_cast<double>(total_ns) / static_cast<double>(count);
  }
};

/// One inference, layer by layer.
struct Inference {
  struct Step {
    std::uint32_t position = 0;  ///< Of the layer, in its network.
    std::int64_t start_ns = 0;   ///< From the start of the inference.
    std::uint64_t duration_ns = 0;
  };
  std::uint64_t number = 0;  ///< Among its network's, from 1.
  std::uint64_t duration_ns = 0;
  std::vector<Step> steps{};  ///< By their start.
  std::uint64_t steps_left_out = 0;
};

struct Network {
  std::uint32_t number = 0;  ///< From 1, in the order of declaration.
  std::string name;
  Timing inferences;
  std::uint64_t loads = 1;  ///< Reloads of one network count together.
  /// These two are kept only with `Options::history_points`. The typical one took about the median time.
  std::optional<Inference> slowest{};
  std::optional<Inference> typical{};
  Timing gpu_waits{};  ///< The copies that waited for the GPU's kernels. Only a profile tells them from layers.
};

struct Tensor {
  std::vector<std::uint64_t> shape;
  std::string type;
};

/// What only Arm NN's profiler says of a layer. The tensors are known if its file has the graph.
struct LayerDetails {
  std::string kind;  ///< Such as "Convolution2d".
  std::vector<Tensor> inputs{};
  std::optional<Tensor> weights{};
  std::vector<Tensor> outputs{};
  std::uint64_t multiply_adds = 0;  ///< In one execution, or 0 if they are not known.
};

struct Layer {
  std::uint32_t network = 0;  ///< A network's number, or 0 for none.
  std::string name;
  std::vector<std::string> backends;  ///< Those that it ran on. Empty if none is known.
  Timing executions;
  double share = 0;            ///< Of the time of its network's layers, from 0 to 1.
  std::uint32_t position = 0;  ///< In its network, from 1, in the order of declaration.
  bool input_or_output = false;
  /// If its network was loaded several times: the executions of each load, and the range of those loads that were too
  /// many to keep apart.
  std::vector<Timing> loads{};
  std::shared_ptr<const model::LoadRange> other_loads{};
  std::shared_ptr<const LayerDetails> details{};

  /// 0 if it is not known.
  [[nodiscard]] double multiply_adds_per_second() const {
    if (!details || executions.total_ns == 0) return 0;
    return static_cast<double>(details->multiply_adds) * 1e9 / executions.mean_ns();
  }
  /// Such as "CpuAcc" or "CpuAcc+GpuAcc".
  [[nodiscard]] std::string backends_text() const;
};

/// The launches of one kernel of the Compute Library, in all layers of a network.
struct Kernel {
  std::uint32_t network = 0;
  std::string name;
  std::string backend;
  Timing executions;
  double share = 0;  ///< Of the time of its network's kernels.
};

struct NamedTiming {
  std::string name;
  Timing timing;
  std::string_view kind{};   ///< Of an annotating process's span: "channel", "job" or "activity".
  bool folded = false;       ///< It stands for names that differ in their numbers.
  std::uint64_t own_ns = 0;  ///< Of spans: their total, without the spans inside them.
};

/// A channel of a thread, or a track of a process.
struct Lane {
  bool is_channel = false;
  std::string group{};  ///< A channel's group, a track's view, or the title of an activity's counter.
  std::string name{};   ///< Empty if it has none.
  std::uint32_t number = 0;

  /// The name, or else such as "channel 3".
  [[nodiscard]] std::string label() const;
  /// The label, after the group if there is one: "game / gpu".
  [[nodiscard]] std::string title() const;
  auto operator<=>(const Lane&) const = default;
};

/// The spans that have their name, lane, thread and parents in common.
struct SpanGroup {
  std::uint32_t span = 0;                 ///< Its place in `Timeline::other_spans`.
  std::optional<std::uint32_t> lane{};    ///< Its place in `Timeline::lanes`.
  std::optional<std::uint64_t> thread{};  ///< For a job, the one that started it.
  std::vector<std::uint32_t> parents{};   ///< Places in `Timeline::span_names`, the outermost first.
  Timing timing{};
  std::uint64_t own_ns = 0;
};

struct SpanName {
  std::string name;
  bool folded = false;
};

/// The markers of one text, or several together.
struct Marker {
  std::string name;
  std::uint64_t count = 0;
  bool folded = false;
  std::string family{};  ///< The name without its numbers.
  /// The times of the earliest two and of the latest.
  std::int64_t first_ns = INT64_MAX;
  std::int64_t second_ns = INT64_MAX;
  std::int64_t last_ns = INT64_MIN;
  Timing gaps{};                         ///< Between each and the next. Their count is 0 if they are not known.
  std::vector<std::int64_t> times_ns{};  ///< Of all of them in order, or empty if the agent sent too many markers.

  /// These two need a count of 2 or more.
  [[nodiscard]] long double period_ns() const {
    return (static_cast<long double>(last_ns) - first_ns) / static_cast<long double>(count - 1);
  }
  [[nodiscard]] long double first_gap_ns() const { return static_cast<long double>(second_ns) - first_ns; }
};

struct Visual {
  std::uint64_t timestamp_ns = 0;
  std::string text;
  std::uint32_t bytes = 0;
};

/// What only an annotating process has. Its spans are `Timeline::other_spans`.
struct Annotations {
  std::uint64_t threads = 0;
  std::vector<Marker> markers;          ///< By name, with numbers in their order.
  std::vector<Marker> marker_families;  ///< Each is several of those together, whose names differ only in numbers.
  std::uint64_t visual_count = 0;
  std::vector<Visual> visuals;  ///< The earliest ones.
  bool is_gator_py = false;
};

struct Timeline {
  std::uint64_t packets = 0;  ///< Declarations and messages.
  Timing inferences;
  std::vector<Network> networks;
  std::vector<Layer> layers;                ///< By network, then slowest first.
  std::vector<NamedTiming> layers_by_name;  ///< Layers of equal name taken together, in the order of names.
  std::vector<NamedTiming> other_spans;     ///< Entities that are neither inferences nor executions.
  std::uint64_t unfinished_spans = 0;
  std::uint64_t unattributed_executions = 0;
  /// Several layers without a name are listed by position, as "<Unnamed> #3". Here they are together, by bare name.
  std::vector<NamedTiming> unnamed_layers;
  std::uint64_t open_spans = 0;          ///< Those that have begun and may still end.
  std::vector<SpanGroup> span_groups{};  ///< The other spans, told apart.
  std::vector<SpanName> span_names{};    ///< With those of parents that have not ended.
  std::vector<Lane> lanes{};             ///< With those that have a name and no span.
  std::vector<Kernel> kernels{};         ///< By network, then in the order of their first launch.
};

/// The application's calls into Arm NN, as the preload library or Arm NN's profiler has timed them.
struct Preparation {
  Timing loading;     ///< LoadNetwork
  Timing optimizing;  ///< Optimize
};

/// A pair of per-job captures.
struct Job {
  struct Value {
    protocol::Uid uid = 0;
    std::uint32_t before = 0;
    std::uint32_t after = 0;
    std::uint64_t during = 0;  ///< Of a delta counter: `after`, with the samples that came between the two.
  };
  std::uint64_t object_id = 0;
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::vector<Value> values;
};

struct Jobs {
  std::uint64_t paired = 0;
  std::uint64_t unpaired = 0;
  Timing durations;
  std::vector<Job> recent;
};

}  // namespace gatord::mock
