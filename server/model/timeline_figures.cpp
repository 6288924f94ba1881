#include "server/model/timeline_figures.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace gatord::model {

bool TimelineFigures::make_room(std::size_t items, std::size_t bytes) {
  if (items_ + items <= limit_ && bytes_ + bytes <= limit_ * bytes_per_name) {
    items_ += items;
    bytes_ += bytes;
    return true;
  }
  findings_.add({protocol::Code::timeline_limit, findings_.packet_offset(), "networks, layers and names",
                 fmt::format("{} with {} bytes", items_ + items, bytes_ + bytes),
                 fmt::format("at most {}, of {} bytes on average", limit_, bytes_per_name)});
  return false;
}

std::optional<TimelineFigures::Index> TimelineFigures::add_network() {
  if (!make_room(1, 0)) return std::nullopt;
  networks_.emplace_back();
  return static_cast<Index>(networks_.size());
}

std::optional<TimelineFigures::Index> TimelineFigures::add_layer() {
  if (!make_room(1, 0)) return std::nullopt;
  layers_.emplace_back();
  return static_cast<Index>(layers_.size() - 1);
}

TimelineFigures::Index TimelineFigures::backend(std::string_view name) {
  if (const auto known = backends_.find(name); known != backends_.end()) return known->second;
  if (!make_room(1, name.size())) return 0;
  const auto added = backends_.emplace(name, static_cast<Index>(backends_.size() + 1)).first;
  backend_names_.emplace_back(added->first);
  return added->second;
}

void TimelineFigures::rename(std::string& name, std::string_view text) {
  if (name != text && make_room(0, text.size() - std::min(text.size(), name.size()))) name = text;
}

void TimelineFigures::expect_backend(Index layer, Index backend) {
  if (layers_[layer].executions.count() == 0) layers_[layer].backend = backend;
}

void TimelineFigures::note_backend(Layer& layer, Index backend) {
  constexpr std::size_t most_backends = 8;
  std::vector<Index>& more = layer.more_backends;
  if (backend == 0) return;
  if (layer.executions.count() == 0 || layer.backend == 0)
    layer.backend = backend;
  else if (more.size() < most_backends && std::ranges::find(more, backend) == more.end())
    more.push_back(backend);
}

void TimelineFigures::add_inference(Index network, const Interval& interval) {
  inferences_.add(interval.end_ns - interval.start_ns);
  if (network != 0) networks_[network - 1].inferences.add(interval.end_ns - interval.start_ns);
  if (listener_ != nullptr) tell(Span::Kind::inference, "inference", 0, network, interval);
}

void TimelineFigures::add_other_span(std::string_view name, const Interval& interval) {
  auto entry = other_spans_.find(name);
  if (entry == other_spans_.end()) {
    if (!make_room(1, name.size())) return;
    entry = other_spans_.emplace(name, Durations()).first;
  }
  entry->second.add(interval.end_ns - interval.start_ns);
  if (listener_ != nullptr) tell(Span::Kind::other, name, 0, 0, interval);
}

void TimelineFigures::tell(Span::Kind kind, std::string_view name, Index backend, Index network,
                           const Interval& interval) const {
  listener_->on_span({kind, name, backend_name(backend), network, interval.thread, interval.start_ns, interval.end_ns});
}

std::string_view TimelineFigures::backend_name(Index backend) const {
  return backend == 0 ? "" : backend_names_[backend - 1];
}

void TimelineFigures::describe(mock::Timeline& timeline) const {
  timeline.inferences = inferences_.timing();
  for (const Network& network : networks_) {
    timeline.networks.push_back(
        {static_cast<Index>(timeline.networks.size() + 1), network.name, network.inferences.timing()});
  }
  timeline.unfinished_spans = unfinished_;
  timeline.unattributed_executions = unattributed_;
  timeline.layers = describe_layers();
  timeline.layers_by_name = layers_by_name();
  for (const auto& [name, durations] : other_spans_) timeline.other_spans.push_back({name, durations.timing()});
}

std::vector<mock::Layer> TimelineFigures::describe_layers() const {
  // Every row repeats its backend's name, which would make one long name cost a lot.
  constexpr std::size_t longest_backend = 128;
  std::vector<mock::Layer> layers;
  layers.reserve(layers_.size());
  std::vector<double> network_totals(networks_.size() + 1);
  for (const Layer& layer : layers_) {
    std::string backend(backend_name(layer.backend).substr(0, longest_backend));
    for (const Index more : layer.more_backends)
      backend.append("+").append(backend_name(more).substr(0, longest_backend));
    layers.push_back({layer.network, layer.name, std::move(backend), layer.executions.timing()});
    network_totals[layer.network] += static_cast<double>(layers.back().executions.total_ns);
  }
  for (mock::Layer& layer : layers) {
    if (layer.executions.total_ns > 0)
      layer.share = static_cast<double>(layer.executions.total_ns) / network_totals[layer.network];
  }
  std::ranges::stable_sort(
      layers, {}, [](const mock::Layer& layer) { return std::pair(layer.network, ~layer.executions.total_ns); });
  return layers;
}

std::vector<mock::NamedTiming> TimelineFigures::layers_by_name() const {
  std::multimap<std::string_view, const Durations*> by_name;
  for (const Layer& layer : layers_) by_name.emplace(layer.name, &layer.executions);
  std::vector<mock::NamedTiming> timings;
  for (auto entry = by_name.begin(); entry != by_name.end();) {
    const std::string_view name = entry->first;
    Durations together;
    for (; entry != by_name.end() && entry->first == name; ++entry) together.merge(*entry->second);
    timings.push_back({std::string(name), together.timing()});
  }
  return timings;
}

}  // namespace gatord::model
