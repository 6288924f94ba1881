#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/script/conditions/cache.hpp"
#include "server/script/conditions/condition.hpp"
#include "server/script/name_index.hpp"

namespace gatord::script {

/// In the order of the timeline's list.
using Layers = std::vector<const mock::Layer*>;

Names names_of(const Layers& layers);

/// Layers by backend, without inputs and outputs.
struct Backends {
  Layers layers;
  NameIndex names;
  std::vector<Layers> layers_by_name;         ///< For each of the names.
  const mock::Layer* last_unknown = nullptr;  ///< The last layer that ran on no known backend.
};

/// The networks that a figure is about, and their layers.
class Scope {
 public:
  Scope(std::vector<const mock::Network*> networks, Layers layers)
      : networks_(std::move(networks)), layers_(std::move(layers)) {}

  [[nodiscard]] const std::vector<const mock::Network*>& networks() const { return networks_; }
  [[nodiscard]] const Layers& layers() const { return layers_; }
  NameIndex& layer_names();
  Backends& backends();

 private:
  std::vector<const mock::Network*> networks_;
  Layers layers_;
  std::optional<NameIndex> layer_names_;
  std::optional<Backends> backends_;
};

/// Finds the networks and layers of one timeline, which must outlive it.
class LayerIndex {
 public:
  explicit LayerIndex(const mock::Timeline& timeline);

  /// Null if a filter is given, and means no network.
  std::shared_ptr<Scope> scope(const NetworkFilter& filter);
  /// With 0, the layers that are in no network.
  const Layers& layers_of(std::uint32_t network) { return by_network_[network]; }

  NameIndex& network_names();
  /// Of all layers, inputs and outputs too.
  NameIndex& backend_names();

 private:
  Positions find_networks(const NetworkFilter& filter);

  const mock::Timeline& timeline_;
  std::map<std::uint32_t, Layers> by_network_;
  Cache<NetworkFilter, Scope> scopes_;
  std::optional<NameIndex> network_names_;
  std::optional<NameIndex> backend_names_;
};

}  // namespace gatord::script
