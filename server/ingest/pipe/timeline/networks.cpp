#include "server/ingest/pipe/timeline/networks.hpp"

#include <utility>

namespace gatord::ingest {

void Networks::add_network(Guid guid) {
  const std::optional<Index> network = figures_.add_network();
  if (!network) return;
  loads_[guid].network = *network;
  open_load_ = guid;
  first_open_layer_ = figures_.layer_count();
}

void Networks::add_layer(Guid guid) {
  if (const std::optional<Index> index = figures_.add_layer()) layers_[guid].index = *index;
}

void Networks::place(Guid layer_guid, Guid network_guid) {
  Layer& layer = layers_.at(layer_guid);
  Load& load = loads_.at(network_guid);
  const Index present = figures_.network_of(layer.index);
  just_placed_ = layer_guid;
  if (present == load.network) return;
  if (present != 0) {
    layer.shared = load.shares_layers = true;
    copies_.try_emplace({layer_guid, present}, layer.index);
    if (const std::optional<Index> known = copy_of(layer_guid, load.network)) {
      layer.index = *known;
      return;
    }
    const std::optional<Index> copy = figures_.add_layer();
    if (!copy) return;
    figures_.name_layer(*copy, std::string(figures_.name_of(layer.index)));
    layer.index = copies_[{layer_guid, load.network}] = *copy;
  }
  figures_.place_layer(layer.index, load.network);
  load.layers.push_back(layer_guid);
}

Networks::Index Networks::use(Guid network) {
  Load& load = loads_.at(network);
  load.used = true;
  return load.network;
}

std::optional<Networks::Index> Networks::copy_of(Guid layer, Index network) const {
  const auto found = copies_.find({layer, network});
  return found == copies_.end() ? std::nullopt : std::optional(found->second);
}

bool Networks::is_reload(const Load& load, const Lookalikes& earlier) {
  // Networks that share their layers may differ in how they were optimized, and those of a late activation's listing
  // are loaded side by side. So a few of either stay apart.
  constexpr std::size_t most_apart = 8;
  if (earlier.count == 0) return false;
  const Load* latest = find_network(earlier.latest);
  if (figures_.crowded() || (latest != nullptr && latest->ended)) return true;
  return figures_.has_run(earlier.network) && ((load.announced && !load.shares_layers) || earlier.count >= most_apart);
}

std::optional<Networks::Fold> Networks::close_load(bool may_fold) {
  const Index first = std::exchange(first_open_layer_, UINT32_MAX);
  const std::optional<Guid> guid = std::exchange(open_load_, std::nullopt);
  if (!guid || !may_fold) return std::nullopt;
  Load& load = loads_.at(*guid);
  const std::vector<Index> old_layers = figures_.layers_of(load.network);
  Lookalikes& earlier = by_fingerprint_[figures_.fingerprint(load.network)];
  if (!is_reload(load, earlier) || first + old_layers.size() != figures_.layer_count() ||
      !figures_.fold_newest(earlier.network)) {
    earlier = {*guid, load.network, earlier.count + 1};
    return std::nullopt;
  }

  Fold fold{std::vector<Index>(old_layers.size()), load.workloads};
  for (std::size_t i = 0; i < old_layers.size(); ++i) {
    Layer& layer = layers_.at(load.layers[i]);
    layer.index = fold.new_layers[old_layers[i] - first] = figures_.layers_of(earlier.network)[i];
    if (copies_.erase({load.layers[i], load.network}) > 0) copies_[{load.layers[i], earlier.network}] = layer.index;
  }
  load.network = earlier.network;
  earlier.latest = *guid;
  folded_guids_ += folded_.emplace_back(*guid, 1 + load.layers.size() + load.workloads.size()).second;
  forget_old_loads(fold.forgotten_workloads);
  return fold;
}

void Networks::forget_old_loads(std::vector<Guid>& workloads) {
  // The newest load is at the back, and has not had the chance to be used yet.
  for (std::size_t older = folded_.size() - 1; older > 0 && folded_guids_ > limit_ / 4; --older) {
    const auto [guid, size] = folded_.front();
    folded_.pop_front();
    Load& load = loads_.at(guid);
    if (std::exchange(load.used, false) && !load.ended && folded_guids_ <= limit_ / 2) {
      folded_.emplace_back(guid, size);
      continue;
    }
    for (const Guid layer : load.layers) {
      if (const Layer* entry = find_layer(layer); entry != nullptr && !entry->shared) layers_.erase(layer);
    }
    workloads.insert(workloads.end(), load.workloads.begin(), load.workloads.end());
    folded_guids_ -= size;
    loads_.erase(guid);
    has_forgotten_ = true;
  }
}

}  // namespace gatord::ingest
