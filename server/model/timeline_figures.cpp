#include "server/model/timeline_figures.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/text/text.hpp"

namespace gatord::model {

namespace {

bool is_unnamed(std::string_view name) { return name.empty() || name == "<Unnamed>" || name == "(unnamed)"; }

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

mock::Timing timing_of(const Durations& durations, bool meaningless) {
  return meaningless ? mock::Timing{durations.count()} : durations.timing();
}

}  // namespace

bool TimelineFigures::fits(Size& size, Size more, std::size_t limit) {
  if (size.items + more.items > limit || size.bytes + more.bytes > limit * bytes_per_name) return false;
  size = {size.items + more.items, size.bytes + more.bytes};
  return true;
}

bool TimelineFigures::make_room(Size more) {
  if (fits(size_, more, limit_)) return true;
  findings_.add_timeline_limit(
      "networks, layers and names", fmt::format("{} with {} bytes", size_.items + more.items, size_.bytes + more.bytes),
      fmt::format("at most {}, of {} bytes on average", limit_, bytes_per_name), {Findings::Figures::layers});
  return false;
}

std::optional<TimelineFigures::Index> TimelineFigures::add_network() {
  if (!make_room({1, 0})) return std::nullopt;
  networks_.emplace_back();
  return static_cast<Index>(networks_.size());
}

std::optional<TimelineFigures::Index> TimelineFigures::add_layer() {
  if (!make_room({1, 0})) return std::nullopt;
  layers_.emplace_back();
  return static_cast<Index>(layers_.size() - 1);
}

TimelineFigures::Index TimelineFigures::backend(std::string_view name) {
  if (const auto known = backends_.find(name); known != backends_.end()) return known->second;
  if (!make_room({1, name.size()})) return 0;
  const auto added = backends_.emplace(name, static_cast<Index>(backends_.size() + 1)).first;
  backend_names_.emplace_back(added->first);
  if (name == "GpuAcc" || name == "GpuFsa" || name == "EthosNAcc" || name == "VsiNpu")
    findings_.add({protocol::Code::host_time, findings_.packet_offset(), "backend", std::string(name), "any"});
  return added->second;
}

void TimelineFigures::rename(std::string& name, std::string_view text) {
  if (name != text && make_room({0, text.size() - std::min(text.size(), name.size())})) name = text;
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
  return std::hash<std::string>()(text);
}

bool TimelineFigures::fold_newest(Index earlier) {
  const auto newest = static_cast<Index>(networks_.size());
  const std::vector<Index>& layers = layers_of(newest);
  const std::size_t first = layers_.size() - layers.size();
  const auto name = [this](Index layer) -> const std::string& { return name_of(layer); };
  if (has_run(newest) || std::ranges::any_of(layers, [first](Index layer) { return layer < first; }) ||
      !std::ranges::equal(layers, layers_of(earlier), {}, name, name))
    return false;
  // As `rename` has charged them.
  size_.bytes -= networks_.back().name.size();
  for (const Index layer : layers)
    size_.bytes -= name_of(layer).size() - std::min(name_of(layer).size(), Layer().name.size());
  size_.items -= 1 + layers.size();
  layers_.resize(first);
  networks_.pop_back();
  ++networks_[earlier - 1].loads;
  return true;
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
  ++inference_count_;
  Durations& inferences = network != 0 ? networks_[network - 1].inferences : inferences_of_no_network_;
  const std::uint64_t number = interval.inference != 0 ? interval.inference : inferences.count() + 1;
  inferences.add(interval.end_ns - interval.start_ns, number, early_);
  if (keeps_examples_) examples_.add_inference(network, number, interval.start_ns, interval.end_ns, inferences);
  if (listener_ != nullptr)
    tell({.kind = Span::Kind::inference, .name = "inference", .network = network, .inference = number}, interval);
}

void TimelineFigures::attribute_inference(Index network, const Interval& interval) {
  if (network == 0) return;
  networks_[network - 1].attributed_later.add(interval.end_ns - interval.start_ns, interval.inference, early_);
}

void TimelineFigures::add_other_span(std::string_view name, const Interval& interval) {
  auto entry = other_spans_.find(name);
  if (entry == other_spans_.end()) {
    // The last part of the table is kept for the names without numbers.
    const bool whole = fits(spans_size_, {1, name.size()}, limit_ - limit_ / 8);
    const std::string key = whole ? std::string(name) : support::without_numbers(name);
    if (!whole && !other_spans_.contains(key) && !fits(spans_size_, {1, key.size()}, limit_))
      return findings_.add_timeline_limit("names of other spans", limit_, {Findings::Figures::spans});
    entry = other_spans_.try_emplace(key).first;
    entry->second.folded |= key != name;
  }
  entry->second.durations.add(interval.end_ns - interval.start_ns);
  if (listener_ != nullptr) tell({Span::Kind::other, entry->first}, interval);
}

bool TimelineFigures::mark_asynchronous(Index network) {
  if (network != 0) networks_[network - 1].asynchronous = true;
  return !std::exchange(asynchronous_, true);
}

std::string TimelineFigures::shown_name(const Layer& layer) const {
  if (!is_unnamed(layer.name) || (layer.network != 0 && networks_[layer.network - 1].unnamed_layers == 1))
    return layer.name;
  return fmt::format("{} #{}", layer.name.empty() ? "(unnamed)" : layer.name,
                     layer.network != 0 ? layer.position : &layer - layers_.data() + 1);
}

void TimelineFigures::tell(Span span, const Interval& interval) const {
  span.thread = interval.thread;
  span.start_ns = interval.start_ns;
  span.end_ns = interval.end_ns;
  listener_->on_span(span);
}

bool TimelineFigures::is_input_or_output(const Layer& layer, bool acts_as_armnn) const {
  // Another SDK may make workloads late for any layer, and one that is taken for an input could hide a fallback.
  const bool is_at_an_end =
      layer.network != 0 && (layer.position == 1 || layer.position == layers_of(layer.network).size());
  if (!acts_as_armnn && !(is_at_an_end && layer.executions.count() > 1)) return false;
  // The first workload of a reload goes with the copy that is folded away.
  const std::uint64_t reloads = layer.network == 0 ? 0 : networks_[layer.network - 1].loads - 1;
  return !layer.has_own_workload && layer.passing_workloads > 0 &&
         layer.passing_workloads + reloads >= layer.executions.count();
}

Durations TimelineFigures::all_inferences() const {
  Durations all = inferences_of_no_network_;
  for (const Network& network : networks_) all.merge(network.inferences);
  return all;
}

std::string_view TimelineFigures::backend_name(Index backend) const {
  return backend == 0 ? "" : backend_names_[backend - 1];
}

bool TimelineFigures::saturated() const {
  return all_inferences().saturated() || std::ranges::any_of(layers_, &Durations::saturated, &Layer::executions) ||
         std::ranges::any_of(other_spans_, [](const auto& entry) { return entry.second.durations.saturated(); });
}

void TimelineFigures::describe(mock::Agent& agent) const {
  mock::Timeline& timeline = agent.timeline;
  timeline.inferences = timing_of(all_inferences(), asynchronous_);
  for (const Network& network : networks_) {
    Durations inferences = network.inferences;
    inferences.merge(network.attributed_later);
    timeline.networks.push_back({static_cast<Index>(timeline.networks.size() + 1), network.name,
                                 timing_of(inferences, network.asynchronous), network.loads});
    if (!network.asynchronous) examples_.describe(timeline.networks.back());
  }
  timeline.unfinished_spans = unfinished_;
  timeline.unattributed_executions = unattributed_;
  timeline.layers = describe_layers(!agent.release.empty() ||
                                    agent.metadata.software_version.starts_with(protocol::simulator_software));
  timeline.open_spans = count_open_spans ? count_open_spans() : 0;
  std::multimap<std::string, const mock::Timing*> named;
  std::multimap<std::string, const mock::Timing*> unnamed;
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    const Layer& layer = layers_[i];
    named.emplace(timeline.layers[i].name, &timeline.layers[i].executions);
    if (is_unnamed(layer.name)) unnamed.emplace(layer.name, &timeline.layers[i].executions);
    if (const std::string doubt = doubt_of(layer); !doubt.empty()) {
      timeline.incomplete_layers.emplace(shown_name(layer), doubt);
      timeline.incomplete_layers.emplace(layer.name, doubt);
    }
  }
  timeline.layers_by_name = by_name(named);
  timeline.unnamed_layers = by_name(unnamed);
  std::ranges::stable_sort(timeline.layers, {}, [](const mock::Layer& layer) {
    return std::pair(layer.network, ~layer.executions.total_ns);
  });
  for (const auto& [name, spans] : other_spans_)
    timeline.other_spans.push_back({name, spans.durations.timing(), {}, spans.folded});
  if (waiting_)
    agent.gaps.push_back(
        {mock::Gap::Figures::layer_list, "some executions still wait for the description of their layers"});
}

std::vector<mock::Layer> TimelineFigures::describe_layers(bool acts_as_armnn) const {
  // Every row repeats its backend's name, which would make one long name cost a lot.
  constexpr std::size_t longest_backend = 128;
  std::vector<mock::Layer> layers;
  layers.reserve(layers_.size());
  std::vector<double> network_totals(networks_.size() + 1);
  for (const Layer& layer : layers_) {
    std::vector<std::string> backends{std::string(backend_name(layer.backend).substr(0, longest_backend))};
    for (const Index more : layer.more_backends) backends.emplace_back(backend_name(more).substr(0, longest_backend));
    layers.push_back({layer.network, shown_name(layer), fmt::to_string(fmt::join(backends, "+")),
                      layer.executions.timing(), 0, layer.position,
                      backends.size() > 1 ? backends : std::vector<std::string>(),
                      is_input_or_output(layer, acts_as_armnn)});
    network_totals[layer.network] += static_cast<double>(layers.back().executions.total_ns);
  }
  for (mock::Layer& layer : layers) {
    if (layer.executions.total_ns > 0)
      layer.share = static_cast<double>(layer.executions.total_ns) / network_totals[layer.network];
  }
  return layers;
}

std::string TimelineFigures::doubt_of(const Layer& layer) const {
  const Network* network = layer.network == 0 ? nullptr : &networks_[layer.network - 1];
  if (network != nullptr && network->asynchronous && layer.executions.count() < network->inferences.count())
    return "Arm NN leaves out the last executions of an asynchronous inference (asynchronous-inference)";
  if (layer.executions.count() == 0 && unattributed_ > 0)
    return fmt::format("{} executions belong to no known layer, and may be this one's", unattributed_);
  return {};
}

}  // namespace gatord::model
