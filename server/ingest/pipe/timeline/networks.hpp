#pragma once

// The networks and layers of a stream, by GUID. Two habits of applications make that more than a table:
//
// - One network that is optimized twice gives two networks whose layers have the same GUIDs. Each gets its own copy.
// - A service reloads its network, with new GUIDs each time. When the model has no room for another load, the new one
//   takes the place of an old one, whose GUIDs are forgotten.

#include <cstddef>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "server/ingest/pipe/timeline/guid_map.hpp"
#include "server/model/timeline_figures.hpp"

namespace gatord::ingest {

class Networks {
 public:
  using Index = model::TimelineFigures::Index;
  struct Load {
    Index network = 0;
    bool announced = false;  ///< It has a start of life, so the timeline was on while it loaded.
    bool shares_layers = false;
    std::vector<Guid> layers;
    std::vector<Guid> workloads;
  };
  struct Layer {
    Index index = 0;  ///< Of the copy that was described last.
    bool shared = false;
  };

  explicit Networks(model::TimelineFigures& figures) : figures_(figures) {}

  /// These give null for any other GUID. A pointer holds until the next addition.
  [[gnu::always_inline]] Load* find_network(Guid guid) { return loads_.find(guid); }
  [[gnu::always_inline]] Layer* find_layer(Guid guid) { return layers_.find(guid); }
  /// True only if the GUID is of no network and no layer. False tells nothing.
  [[nodiscard]] bool is_above_all(Guid guid) const { return loads_.is_above_all(guid) && layers_.is_above_all(guid); }

  /// These do nothing past the limit.
  void add_network(Guid guid);
  void add_layer(Guid guid);
  void place(Guid layer, Guid network);
  /// Whether this is the first question since that layer was placed.
  bool was_just_placed(Guid layer) {
    const bool was_placed = layer == just_placed_;
    just_placed_.reset();
    return was_placed;
  }
  /// The copy of a shared layer in that network.
  [[nodiscard]] std::optional<Index> copy_of(Guid layer, Index network) const;

  /// The layers from this index on may belong to a load that is still being described.
  [[nodiscard]] Index first_open_layer() const { return first_open_layer_; }
  /// Null if there is none.
  Load* open_load() { return open_load_ ? find_network(*open_load_) : nullptr; }

  [[nodiscard]] bool has_open_load() const { return open_load_.has_value(); }

  struct Fold {
    std::vector<Index> new_layers;      ///< For each layer from the first open one on.
    std::vector<Guid> moved_workloads;  ///< They still have those old indexes.
    std::vector<Guid> forgotten_workloads;
  };
  /// Ends the description of the open load, and moves it to an old load's place if it `may_fold` and has to.
  std::optional<Fold> close_load(bool may_fold);
  [[nodiscard]] bool has_forgotten() const { return has_forgotten_; }

 private:
  /// Gives its workloads.
  std::vector<Guid> forget(Guid guid);

  model::TimelineFigures& figures_;
  EntityMap<Load> loads_;
  EntityMap<Layer> layers_;
  std::map<std::pair<Guid, Index>, Index> copies_;  ///< By shared layer and network.
  std::map<Index, Guid> owners_;                    ///< The load in each place that another may take.
  std::optional<Guid> just_placed_;
  std::optional<Guid> open_load_;
  Index first_open_layer_ = UINT32_MAX;
  bool has_forgotten_ = false;
};

}  // namespace gatord::ingest
