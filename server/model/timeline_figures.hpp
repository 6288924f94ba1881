#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/model/durations.hpp"
#include "server/model/events.hpp"
#include "server/model/findings.hpp"
#include "server/model/inference_examples.hpp"
#include "server/model/load_range.hpp"
#include "server/model/reloads.hpp"

namespace gatord::model {

struct Interval {
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::uint64_t thread = 0;
  std::uint64_t inference = 0;  ///< Which of its load's it belongs to, from 1; or 0 if the stream does not say.
};

/// The networks and layers of one agent, and the time that was spent in them. It knows nothing of GUIDs.
/// To its reader, each load is a network. `describe` puts the reloads of a network together.
class TimelineFigures {
 public:
  using Index = std::uint32_t;
  static constexpr std::size_t bytes_per_name = 128;  ///< On average, at the limit.

  /// `limit` bounds networks, layers and backends together. `warmup` is the
  /// longest that is known to be asked for.
  TimelineFigures(std::size_t limit, std::uint32_t warmup, bool keeps_examples, Findings& findings,
                  EventListener* listener, Hindsight hindsight)
      : limit_(limit),
        early_(std::max(warmup, Durations::usual_early_inferences)),
        keeps_examples_(keeps_examples),
        wants_steps_(keeps_examples || listener != nullptr),
        findings_(findings),
        listener_(listener),
        hindsight_(std::move(hindsight)),
        reloads_(limit / 16) {}

  /// Networks and backends count from 1, and 0 is none. Past the limit these report it, and give nothing.
  std::optional<Index> add_network();
  std::optional<Index> add_layer();
  Index backend(std::string_view name);
  /// Gives a note if the backend's layers are timed on the host, and their work is done elsewhere.
  void note_host_times(Index backend);
  /// Ethos-N stamps its work with the wall clock.
  [[nodiscard]] bool has_own_clock(Index backend) const { return backend_name(backend).starts_with("EthosN"); }
  [[nodiscard]] bool has_backend_with_own_clock() const { return has_backend_with_own_clock_; }
  /// From then on, the layers on a GPU have the times of their kernels.
  void trust_gpu_times() { has_gpu_times_ = true; }

  void name_network(Index network, std::string_view name) { rename(networks_[network - 1].name, name); }
  void name_layer(Index index, std::string_view name);
  /// For a layer that is in no network yet.
  void place_layer(Index layer, Index network);
  /// For a layer that has not run yet.
  void expect_backend(Index layer, Index backend) {
    if (layers_[layer].runs() == 0) layers_[layer].backend = backend;
  }

  /// Inputs and outputs are the layers that have only workloads that were made for one inference.
  void note_workload(Index layer, bool for_one_inference) {
    layers_[layer].has_own_workload |= !for_one_inference;
    layers_[layer].passing_workloads += for_one_inference ? 1 : 0;
  }

  [[nodiscard]] Index network_of(Index layer) const { return layers_[layer].network; }
  [[nodiscard]] const std::string& name_of(Index layer) const { return layers_[layer].name; }
  [[nodiscard]] Index network_count() const { return static_cast<Index>(networks_.size()); }
  [[nodiscard]] Index layer_count() const { return static_cast<Index>(layers_.size()); }
  [[nodiscard]] const std::vector<Index>& layers_of(Index network) const { return networks_[network - 1].layers; }

  /// For the newest network, once it is described. Its layers must be the newest ones. If there is no room to keep it,
  /// it takes the place of an old load with the same layers, whose index this gives. That load must not run again.
  std::optional<Index> place_newest(bool may_be_reload);
  void end_network(Index network) { reloads_.end(network); }

  /// Gives the number for `Interval::inference`.
  std::uint64_t begin_inference(Index network) { return network == 0 ? 0 : reloads_.begin_inference(network); }
  void add_inference(Index network, const Interval& interval);
  /// For one that was added without a network.
  void attribute_inference(Index network, const Interval& interval);
  [[gnu::always_inline]] void add_execution(Index index, Index backend, const Interval& interval) {
    Layer& layer = layers_[index];
    if (backend != layer.backend) [[unlikely]]
      note_backend(layer, backend);
    const std::uint64_t inference = interval.inference != 0 ? interval.inference : likely_inference(layer);
    layer.executions.add(interval.end_ns - interval.start_ns, inference, early_);
    if (wants_steps_) add_step(layer, backend, {interval.start_ns, interval.end_ns, interval.thread, inference});
  }

  /// The times of this network's inferences mean nothing. False if that was known.
  bool mark_asynchronous(Index network);
  /// Inferences that have ended, and that no execution has named as its own. A count can be taken back.
  void count_bare_inferences(Index network, int count) {
    if (network != 0) networks_[network - 1].bare_inferences += count;
  }
  /// Executions whose inference is not known. Each may belong to one of the bare ones.
  void count_stray_executions(std::int64_t count) { stray_executions_ += count; }
  void count_unfinished() { ++unfinished_; }
  void count_unattributed(std::uint64_t executions) { unattributed_ += executions; }
  /// Whether executions wait for the description of their layers.
  void set_waiting(bool waiting) { waiting_ = waiting; }

  [[nodiscard]] std::uint64_t inference_count() const { return inference_count_; }
  [[nodiscard]] std::size_t size() const { return size_.items; }
  [[nodiscard]] bool saturated() const;
  /// Adds the findings that only show at the end.
  void finish();
  void describe(mock::Agent& agent) const;
  [[nodiscard]] Hindsight hindsight() const;

  /// Set by the reader, which holds the spans that have not ended.
  std::function<std::uint64_t()> count_open_spans;

 private:
  struct Network {
    std::string name;
    Durations inferences;
    Durations attributed_later;  ///< These are also among the inferences of no network.
    Durations replaced;          ///< Of the loads that had this place before.
    Durations replaced_attributed_later;
    std::vector<Index> layers;
    std::uint64_t loads = 1;
    std::size_t unnamed_layers = 0;
    bool asynchronous = false;
    std::int64_t bare_inferences = 0;
    std::optional<std::uint64_t> told_before;  ///< The number that the listener last heard before this load's first.
  };
  /// What is left of the loads whose place another has taken.
  struct Replaced {
    Durations executions;
    LoadRange range;
  };
  struct Layer {
    Index network = 0;
    Index backend = 0;
    Durations executions;
    Index position = 0;
    std::string name = "(unnamed)";
    std::vector<Index> more_backends;
    bool has_own_workload = false;
    std::uint64_t passing_workloads = 0;
    std::unique_ptr<Replaced> replaced;

    [[nodiscard]] std::uint64_t runs() const {
      return executions.count() + (replaced ? replaced->executions.count() : 0);
    }
  };
  /// One layer, in each load of its network.
  using Copies = std::vector<const Layer*>;
  struct Size {
    std::size_t items = 0;
    std::size_t bytes = 0;
  };

  bool make_room(Size more);
  void rename(std::string& name, std::string_view text);
  static void note_backend(Layer& layer, Index backend);
  static bool is_unnamed(std::string_view name);
  [[nodiscard]] std::string shown_name(const Layer& layer) const;
  [[nodiscard]] std::uint64_t likely_inference(const Layer& layer) const {
    const std::uint64_t begun = layer.network == 0 ? 0 : reloads_.inferences_begun(layer.network);
    return begun != 0 ? begun : layer.executions.count() + 1;
  }
  /// Gives an execution to the examples and the listener.
  void add_step(const Layer& layer, Index backend, const Interval& interval);
  void tell(Span span, const Interval& interval);
  [[nodiscard]] std::string_view backend_name(Index backend) const;
  [[nodiscard]] bool has_run(Index network) const;
  [[nodiscard]] std::size_t fingerprint(Index network) const;
  void retire(Index index);
  /// With its inferences numbered as its whole network has them. Where the stream has no inferences, each of the
  /// `earlier` executions counts as one.
  [[nodiscard]] Durations renumbered(const Durations& durations, Index network, std::uint64_t earlier = 0) const;

  // These are in timeline_snapshot.cpp.
  [[nodiscard]] std::uint64_t inferences_without_layers() const;
  [[nodiscard]] bool has_inference_times(const std::vector<Index>& loads, bool some_lack_layers) const;
  [[nodiscard]] Durations all_inferences() const;
  [[nodiscard]] mock::Network describe_network(const std::vector<Index>& loads, bool has_times) const;
  [[nodiscard]] std::vector<Copies> copies_of_layers(const std::vector<Index>& loads) const;
  [[nodiscard]] mock::Layer describe_layer(const Copies& copies, bool is_armnn) const;
  [[nodiscard]] std::vector<std::string> backends_of(const Copies& copies) const;
  [[nodiscard]] bool is_input_or_output(const Copies& copies, bool is_armnn) const;
  [[nodiscard]] bool lacks_executions(const Layer& layer) const;
  [[nodiscard]] bool only_queues(std::string_view backend) const;
  [[nodiscard]] std::string doubt_of(const Copies& copies, bool some_lack_layers) const;

  std::size_t limit_;
  std::uint32_t early_;
  bool keeps_examples_;
  bool wants_steps_;
  Findings& findings_;
  EventListener* listener_;
  Hindsight hindsight_;
  std::map<Index, std::uint64_t> last_told_;  ///< For each network, the highest number of an inference.
  Reloads reloads_;
  Size size_;
  std::uint64_t unfinished_ = 0;
  std::uint64_t unattributed_ = 0;
  std::int64_t stray_executions_ = 0;
  bool asynchronous_ = false;
  bool waiting_ = false;
  bool has_gpu_times_ = false;
  bool has_backend_with_own_clock_ = false;
  std::uint64_t inference_count_ = 0;
  Durations inferences_of_no_network_;
  InferenceExamples examples_;
  std::vector<Network> networks_;
  std::vector<Layer> layers_;
  std::map<std::string, Index, std::less<>> backends_;
  std::vector<std::string_view> backend_names_;
  std::set<Index> noted_backends_;
};

}  // namespace gatord::model
