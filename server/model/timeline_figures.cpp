#include "server/model/timeline_figures.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace gatord::model {

bool TimelineFigures::is_unnamed(std::string_view name) {
  return name.empty() || name == "<Unnamed>" || name == "(unnamed)";
}

bool TimelineFigures::make_room(Size more) {
  if (size_.items + more.items <= limit_ && size_.bytes + more.bytes <= limit_ * bytes_per_name) {
    size_ = {size_.items + more.items, size_.bytes + more.bytes};
    return true;
  }
  findings_.add_timeline_limit(
      "networks, layers and names", fmt::format("{} with {} bytes", size_.items + more.items, size_.bytes + more.bytes),
      fmt::format("at most {}, of {} bytes on average", limit_, bytes_per_name), {Findings::Figures::layers});
  return false;
}

std::optional<TimelineFigures::Index> TimelineFigures::add_network() {
  const bool has_room = make_room({1, 0});
  if (!has_room) return std::nullopt;
  networks_.emplace_back();
  reloads_.add();
  return static_cast<Index>(networks_.size());
}

std::optional<TimelineFigures::Index> TimelineFigures::add_layer() {
  const bool has_room = make_room({1, 0});
  if (!has_room) return std::nullopt;
  layers_.emplace_back();
  return static_cast<Index>(layers_.size() - 1);
}

TimelineFigures::Index TimelineFigures::backend(std::string_view name) {
  if (const auto known = backends_.find(name); known != backends_.end()) return known->second;
  const bool has_room = make_room({1, name.size()});
  if (!has_room) return 0;
  const auto added = backends_.emplace(name, static_cast<Index>(backends_.size() + 1)).first;
  backend_names_.emplace_back(added->first);
  has_backend_with_own_clock_ = has_backend_with_own_clock_ || has_own_clock(added->second);
  return added->second;
}

bool TimelineFigures::only_queues(std::string_view backend) const {
  return !has_gpu_times_ && (backend == "GpuAcc" || backend == "GpuFsa");
}

void TimelineFigures::note_host_times(Index backend) {
  const std::string_view name = backend_name(backend);
  const bool is_npu = name == "EthosNAcc" || name == "VsiNpu";
  if ((only_queues(name) || is_npu) && noted_backends_.insert(backend).second)
    findings_.add({protocol::Code::host_time, findings_.packet_offset(), "backend", std::string(name), "any"});
}

void TimelineFigures::rename(std::string& name, std::string_view text) {
  if (name == text) return;
  const bool has_room = make_room({0, text.size() - std::min(text.size(), name.size())});
  if (has_room) name = text;
}

void TimelineFigures::name_layer(Index index, std::string_view name) {
  Layer& layer = layers_[index];
  if (layer.network != 0 && is_unnamed(layer.name)) --networks_[layer.network - 1].unnamed_layers;
  rename(layer.name, name);
  if (layer.network != 0 && is_unnamed(layer.name)) ++networks_[layer.network - 1].unnamed_layers;
}

void TimelineFigures::place_layer(Index layer, Index network) {
  if (is_unnamed(layers_[layer].name)) ++networks_[network - 1].unnamed_layers;
  std::vector<Index>& layers = networks_[network - 1].layers;
  layers.push_back(layer);
  layers_[layer].network = network;
  layers_[layer].position = static_cast<Index>(layers.size());
}

bool TimelineFigures::has_run(Index network) const {
  return networks_[network - 1].inferences.count() > 0 ||
         std::ranges::any_of(layers_of(network), [this](Index layer) { return layers_[layer].executions.count() > 0; });
}

std::size_t TimelineFigures::fingerprint(Index network) const {
  std::string text = networks_[network - 1].name;
  for (const Index layer : layers_of(network))
    text += fmt::format("\n{} {}", layers_[layer].backend, layers_[layer].name);
  // A load may take the place of any other with its fingerprint, so those must have as many layers.
  return std::hash<std::string>()(text) << 24 ^ layers_of(network).size();
}

std::optional<TimelineFigures::Index> TimelineFigures::place_newest(bool may_be_reload) {
  const auto newest = static_cast<Index>(networks_.size());
  const std::vector<Index>& layers = layers_of(newest);
  const std::size_t first = layers_.size() - layers.size();
  if (has_run(newest) || std::ranges::any_of(layers, [first](Index layer) { return layer < first; }))
    return std::nullopt;
  const bool is_crowded = size_.items > limit_ / 4 || size_.bytes > limit_ * bytes_per_name / 4;
  const Index old = reloads_.place_newest({fingerprint(newest), 1 + layers.size(), may_be_reload, is_crowded},
                                          [this](Index load) { return has_run(load); });
  if (old == 0) return std::nullopt;

  retire(old);
  reloads_.reuse(old);
  // As `rename` has charged them.
  size_.bytes -= networks_.back().name.size();
  for (const Index layer : layers)
    size_.bytes -= name_of(layer).size() - std::min(name_of(layer).size(), Layer().name.size());
  size_.items -= 1 + layers.size();
  layers_.resize(first);
  networks_.pop_back();
  return old;
}

void TimelineFigures::retire(Index index) {
  Network& network = networks_[index - 1];
  network.replaced.merge(renumbered(std::exchange(network.inferences, {}), index));
  network.replaced_attributed_later.merge(renumbered(std::exchange(network.attributed_later, {}), index));
  network.told_before.reset();
  ++network.loads;
  for (const Index position : network.layers) {
    Layer& layer = layers_[position];
    if (layer.executions.count() == 0) continue;
    if (!layer.replaced) layer.replaced = std::make_unique<Replaced>();
    Durations& earlier = layer.replaced->executions;
    layer.replaced->range.add(layer.executions);
    earlier.merge(renumbered(std::exchange(layer.executions, {}), index, earlier.count()));
  }
}

Durations TimelineFigures::renumbered(const Durations& durations, Index network, std::uint64_t earlier) const {
  if (network == 0) return durations;
  return durations.delayed(reloads_.inferences_begun(network) > 0 ? reloads_.inferences_before(network) : earlier,
                           early_);
}

void TimelineFigures::note_backend(Layer& layer, Index backend) {
  constexpr std::size_t most_backends = 8;
  std::vector<Index>& more = layer.more_backends;
  if (backend == 0) return;
  if (layer.runs() == 0 || layer.backend == 0)
    layer.backend = backend;
  else if (more.size() < most_backends && std::ranges::find(more, backend) == more.end())
    more.push_back(backend);
}

void TimelineFigures::add_step(const Layer& layer, Index backend, const Interval& interval) {
  if (keeps_examples_ && layer.network != 0) {
    examples_.add_step(reloads_.first_of(layer.network), reloads_.inferences_before(layer.network) + interval.inference,
                       layer.position, interval.start_ns, interval.end_ns);
  }
  if (listener_ == nullptr) return;
  tell({.kind = Span::Kind::layer,
        .name = shown_name(layer),
        .backend = backend_name(backend),
        .network = layer.network,
        .position = layer.position,
        .inference = interval.inference},
       interval);
}

void TimelineFigures::add_inference(Index network, const Interval& interval) {
  ++inference_count_;
  Durations& inferences = network != 0 ? networks_[network - 1].inferences : inferences_of_no_network_;
  const std::uint64_t number = interval.inference != 0 ? interval.inference : inferences.count() + 1;
  inferences.add(interval.end_ns - interval.start_ns, number, early_);
  if (keeps_examples_ && network != 0)
    examples_.add_inference(reloads_.first_of(network), reloads_.inferences_before(network) + number, interval.start_ns,
                            interval.end_ns, inferences);
  if (listener_ != nullptr)
    tell({.kind = Span::Kind::inference, .name = "inference", .network = network, .inference = number}, interval);
}

void TimelineFigures::attribute_inference(Index network, const Interval& interval) {
  if (network == 0) return;
  networks_[network - 1].attributed_later.add(interval.end_ns - interval.start_ns, interval.inference, early_);
}

bool TimelineFigures::mark_asynchronous(Index network) {
  if (network != 0) networks_[network - 1].asynchronous = true;
  const bool is_first = !asynchronous_;
  asynchronous_ = true;
  return is_first;
}

std::string TimelineFigures::shown_name(const Layer& layer) const {
  if (!is_unnamed(layer.name) || (layer.network != 0 && networks_[layer.network - 1].unnamed_layers == 1))
    return layer.name;
  return fmt::format("{} #{}", layer.name.empty() ? "(unnamed)" : layer.name,
                     layer.network != 0 ? layer.position : &layer - layers_.data() + 1);
}

void TimelineFigures::tell(Span span, const Interval& interval) {
  span.thread = interval.thread;
  span.start_ns = interval.start_ns;
  span.end_ns = interval.end_ns;
  const Index load = span.network;
  if (load < hindsight_.size()) {
    span.network = hindsight_[load].network;
    span.has_time =
        span.kind == Span::Kind::inference ? hindsight_[load].has_inference_times : hindsight_[load].has_layer_times;
  }
  if (load != 0) {
    std::uint64_t& last = last_told_[span.network];
    std::optional<std::uint64_t>& before = networks_[load - 1].told_before;
    if (!before) before = last;
    span.inference += *before;
    last = std::max(last, span.inference);
  }
  listener_->on_span(span);
}

std::string_view TimelineFigures::backend_name(Index backend) const {
  return backend == 0 ? "" : backend_names_[backend - 1];
}

}  // namespace gatord::model
