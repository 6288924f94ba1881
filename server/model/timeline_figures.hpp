#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/model/durations.hpp"
#include "server/model/events.hpp"
#include "server/model/findings.hpp"

namespace gatord::model {

struct Interval {
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::uint64_t thread = 0;
};

/// The networks and layers of one agent, and the time that was spent in them. It knows nothing of GUIDs.
class TimelineFigures {
 public:
  using Index = std::uint32_t;
  static constexpr std::size_t bytes_per_name = 128;  ///< On average, at the limit.

  /// `limit` bounds networks, layers, backends and names of other spans together.
  TimelineFigures(std::size_t limit, Findings& findings, EventListener* listener)
      : limit_(limit), findings_(findings), listener_(listener) {}

  /// Networks and backends count from 1, and 0 is none. Past the limit these report it, and give nothing.
  std::optional<Index> add_network();
  std::optional<Index> add_layer();
  Index backend(std::string_view name);

  void name_network(Index network, std::string_view name) { rename(networks_[network - 1].name, name); }
  void name_layer(Index layer, std::string_view name) { rename(layers_[layer].name, name); }
  void place_layer(Index layer, Index network) { layers_[layer].network = network; }
  [[nodiscard]] Index network_of(Index layer) const { return layers_[layer].network; }
  /// For a layer that has not run yet.
  void expect_backend(Index layer, Index backend);

  void add_inference(Index network, const Interval& interval);
  void add_execution(Index index, Index backend, const Interval& interval) {
    Layer& layer = layers_[index];
    if (backend != layer.backend) note_backend(layer, backend);
    layer.executions.add(interval.end_ns - interval.start_ns);
    if (listener_ != nullptr) tell(Span::Kind::layer, layer.name, backend, layer.network, interval);
  }
  void add_other_span(std::string_view name, const Interval& interval);

  [[nodiscard]] std::uint64_t inference_count() const { return inferences_.count(); }
  void count_unfinished() { ++unfinished_; }
  void count_unattributed(std::uint64_t executions) { unattributed_ += executions; }

  void describe(mock::Timeline& timeline) const;

 private:
  struct Network {
    std::string name;
    Durations inferences;
  };
  struct Layer {
    Index network = 0;
    Index backend = 0;
    Durations executions;
    std::string name = "(unnamed)";
    std::vector<Index> more_backends;
  };

  bool make_room(std::size_t items, std::size_t bytes);
  void rename(std::string& name, std::string_view text);
  static void note_backend(Layer& layer, Index backend);
  void tell(Span::Kind kind, std::string_view name, Index backend, Index network, const Interval& interval) const;
  [[nodiscard]] std::string_view backend_name(Index backend) const;
  [[nodiscard]] std::vector<mock::Layer> describe_layers() const;
  [[nodiscard]] std::vector<mock::NamedTiming> layers_by_name() const;

  std::size_t limit_;
  Findings& findings_;
  EventListener* listener_;
  std::size_t items_ = 0;
  std::size_t bytes_ = 0;
  std::uint64_t unfinished_ = 0;
  std::uint64_t unattributed_ = 0;
  Durations inferences_;
  std::vector<Network> networks_;
  std::vector<Layer> layers_;
  std::map<std::string, Index, std::less<>> backends_;
  std::vector<std::string_view> backend_names_;
  std::map<std::string, Durations, std::less<>> other_spans_;
};

}  // namespace gatord::model
