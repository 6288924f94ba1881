#include "server/ingest/pipe/timeline/networks.hpp"

#include <utility>

namespace gatord::ingest {

void Networks::add_network(Guid guid) {
  const std::optional<Index> network = figures_.add_network();
  if (!network) return;
  loads_.add(guid).network = *network;
  open_load_ = guid;
  first_open_layer_ = figures_.layer_count();
}

void Networks::add_layer(Guid guid) {
  if (const std::optional<Index> index = figures_.add_layer()) layers_.add(guid).index = *index;
}

void Networks::place(Guid layer_guid, Guid network_guid) {
  Layer& layer = layers_.at(layer_guid);
  Load& load = loads_.at(network_guid);
  const Index present = figures_.network_of(layer.index);
  just_placed_ = layer_guid;
  if (present == load.network) return;
  if (present != 0) {
    layer.shared = true;
    load.shares_layers = true;
    copies_.try_emplace({layer_guid, present}, layer.index);
    if (const std::optional<Index> known = copy_of(layer_guid, load.network)) {
      layer.index = *known;
      return;
    }
    const std::optional<Index> copy = figures_.add_layer();
    if (!copy) return;
    figures_.name_layer(*copy, std::string(figures_.name_of(layer.index)));
    layer.index = *copy;
    copies_[{layer_guid, load.network}] = *copy;
  }
  figures_.place_layer(layer.index, load.network);
  load.layers.push_back(layer_guid);
}

std::optional<Networks::Index> Networks::copy_of(Guid layer, Index network) const {
  const auto found = copies_.find({layer, network});
  return found == copies_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Networks::Fold> Networks::close_load(bool may_fold) {
  const Index first = std::exchange(first_open_layer_, UINT32_MAX);
  const std::optional<Guid> guid = std::exchange(open_load_, std::nullopt);
  if (!guid || !may_fold) return std::nullopt;
  Load& load = loads_.at(*guid);
  const std::vector<Index> old_layers = figures_.layers_of(load.network);
  if (first + old_layers.size() != figures_.layer_count()) return std::nullopt;
  // Networks that share their layers may differ in how they were optimized, and those of a late activation's listing
  // are loaded side by side.
  const std::optional<Index> place = figures_.place_newest(load.announced && !load.shares_layers);
  if (!place) {
    owners_[load.network] = *guid;
    return std::nullopt;
  }

  Fold fold{std::vector<Index>(old_layers.size()), load.workloads};
  for (std::size_t i = 0; i < old_layers.size(); ++i) {
    Layer& layer = layers_.at(load.layers[i]);
    layer.index = figures_.layers_of(*place)[i];
    fold.new_layers[old_layers[i] - first] = layer.index;
    const bool is_copy = copies_.erase({load.layers[i], load.network}) > 0;
    if (is_copy) copies_[{load.layers[i], *place}] = layer.index;
  }
  load.network = *place;
  const Guid old_owner = std::exchange(owners_.at(*place), *guid);
  fold.forgotten_workloads = forget(old_owner);
  return fold;
}

std::vector<Guid> Networks::forget(Guid guid) {
  Load load = std::move(loads_.at(guid));
  loads_.erase(guid);
  for (const Guid layer : load.layers) {
    if (const Layer* entry = find_layer(layer); entry != nullptr && !entry->shared) layers_.erase(layer);
  }
  has_forgotten_ = true;
  return std::move(load.workloads);
}

}  // namespace gatord::ingest
