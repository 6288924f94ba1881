#include "server/script/conditions/layer_index.hpp"

#include <numeric>
#include <set>
#include <utility>

namespace gatord::script {

Names names_of(const Layers& layers) {
  Names names;
  names.reserve(layers.size());
  for (const mock::Layer* layer : layers) names.emplace_back(layer->name);
  return names;
}

NameIndex& Scope::layer_names() {
  if (!layer_names_) layer_names_.emplace(names_of(layers_));
  return *layer_names_;
}

Backends& Scope::backends() {
  if (backends_) return *backends_;
  Layers counted;
  std::map<std::string_view, Layers> by_name;
  const mock::Layer* last_unknown = nullptr;
  for (const mock::Layer* layer : layers_) {
    if (layer->input_or_output) continue;
    counted.push_back(layer);
    for (const std::string& backend : layer->backends) by_name[backend].push_back(layer);
    if (layer->backends.empty() && layer->executions.count > 0) last_unknown = layer;
  }
  Names names;
  std::vector<Layers> lists;
  for (auto& [name, layers] : by_name) {
    names.push_back(name);
    lists.push_back(std::move(layers));
  }
  backends_ = Backends{std::move(counted), NameIndex(std::move(names)), std::move(lists), last_unknown};
  return *backends_;
}

// The cache has room for all layers several times over, so filling it takes longer than making a forgotten scope again.
LayerIndex::LayerIndex(const mock::Timeline& timeline)
    : timeline_(timeline), scopes_(4 * (timeline.networks.size() + timeline.layers.size())) {
  for (const mock::Layer& layer : timeline.layers) by_network_[layer.network].push_back(&layer);
}

Positions LayerIndex::find_networks(const NetworkFilter& filter) {
  if (!filter) {
    Positions all(timeline_.networks.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  if (const auto* name = std::get_if<std::string>(&*filter)) return network_names().find(*name);
  const std::uint32_t number = std::get<std::uint32_t>(*filter);
  if (number == 0 || number > timeline_.networks.size()) return {};
  return {number - 1};
}

std::shared_ptr<Scope> LayerIndex::scope(const NetworkFilter& filter) {
  if (auto known = scopes_.find(filter)) return known;
  const Positions positions = find_networks(filter);
  if (filter && positions.empty()) return nullptr;
  std::vector<const mock::Network*> networks;
  Layers layers;
  if (!filter) layers = layers_of(0);
  for (const std::size_t position : positions) {
    networks.push_back(&timeline_.networks[position]);
    const Layers& own = layers_of(static_cast<std::uint32_t>(position + 1));
    layers.insert(layers.end(), own.begin(), own.end());
  }
  const std::size_t size = networks.size() + layers.size();
  return scopes_.keep(filter, Scope(std::move(networks), std::move(layers)), size);
}

NameIndex& LayerIndex::network_names() {
  if (!network_names_) {
    Names names;
    names.reserve(timeline_.networks.size());
    for (const mock::Network& network : timeline_.networks) names.emplace_back(network.name);
    network_names_.emplace(std::move(names));
  }
  return *network_names_;
}

NameIndex& LayerIndex::backend_names() {
  if (!backend_names_) {
    std::set<std::string_view> names;
    for (const mock::Layer& layer : timeline_.layers) names.insert(layer.backends.begin(), layer.backends.end());
    backend_names_.emplace(Names(names.begin(), names.end()));
  }
  return *backend_names_;
}

}  // namespace gatord::script
