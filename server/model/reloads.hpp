#pragma once

// Which loads are one network. Arm NN does not say when it unloads a network, so a load that has the layers of an
// earlier one is taken for its reload. The loads of a network form a chain:
//
//   first -> second -> last
//
// Only the last of a chain may run. If an earlier load runs again, it was never unloaded, so the chain is cut behind it
// and the rest is another network. That is why each load keeps figures of its own, for as long as there is room.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <vector>

namespace gatord::model {

class Reloads {
 public:
  using Index = std::uint32_t;  ///< Loads count from 1, and 0 is none.

  /// `room` bounds the sizes of the loads that are not the first of their network, together.
  explicit Reloads(std::size_t room) : room_(room) {}

  /// Adds a load, as a network of its own.
  void add() { loads_.push_back({.first = static_cast<Index>(loads_.size() + 1), .last_use = ++clock_}); }

  struct Description {
    std::size_t fingerprint = 0;  ///< Equal for loads with the same layers.
    std::size_t size = 0;
    bool may_be_reload = true;  ///< False if it may well be loaded beside an earlier one.
    bool is_crowded = false;    ///< There is no room for more loads.
  };
  /// For the newest load, once it is described and before it runs. Gives an old load whose place it has to take, and
  /// then no longer counts it. Gives 0 if it keeps its own place.
  Index place_newest(const Description& description, const std::function<bool(Index)>& has_run);
  /// Starts that old load's place afresh, as the last of its chain.
  void reuse(Index index);

  /// Gives the inference's number in its load, from 1.
  std::uint64_t begin_inference(Index index);
  /// Its agent says that it was unloaded.
  void end(Index load) { at(load).end = ++clock_; }

  [[nodiscard]] std::uint64_t inferences_begun(Index load) const { return at(load).begun; }
  /// In the earlier loads of its network.
  [[nodiscard]] std::uint64_t inferences_before(Index load) const { return at(load).before; }
  [[nodiscard]] Index first_of(Index load) const { return at(load).first; }
  /// The loads of each network, oldest first.
  [[nodiscard]] std::vector<std::vector<Index>> networks() const;

 private:
  /// The last load of each of the networks that have the same layers.
  using Lookalikes = std::set<Index>;
  struct Load {
    Index first = 0;
    Index last = 0;  ///< Only the first load of a chain with several has this.
    Index next = 0;
    Lookalikes* lookalikes = nullptr;
    std::size_t size = 0;
    std::uint64_t begun = 0;
    std::uint64_t before = 0;
    std::uint64_t last_use = 0;
    std::uint64_t end = UINT64_MAX;
  };

  Load& at(Index load) { return loads_[load - 1]; }
  [[nodiscard]] const Load& at(Index load) const { return loads_[load - 1]; }
  void append(Index index, Index last);
  void cut_behind(Index index);

  std::size_t room_;
  std::size_t used_room_ = 0;
  std::uint64_t clock_ = 0;
  std::vector<Load> loads_;
  std::map<std::size_t, Lookalikes> by_fingerprint_;
};

}  // namespace gatord::model
