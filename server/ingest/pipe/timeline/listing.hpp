#pragma once

// After a late activation Arm NN lists ALL workloads of a network under each of its layers, and the k-th workload
// belongs to the k-th of those layers. That holds only while nothing before them is missing, and a large listing is
// usually cut. So this keeps track of how many of its positions are certain.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "server/model/timeline_figures.hpp"

namespace gatord::ingest {

class Listing {
 public:
  using Index = model::TimelineFigures::Index;

  /// The network is described anew.
  void restart() {
    layers_.clear();
    regular_ = true;
    if (certain_ != 0) certain_ = SIZE_MAX;
  }

  /// `layer` lists a workload that came first under `first_layer`, as the `rank`-th of `workloads` there.
  void add(Index layer, Index first_layer, std::size_t rank, std::size_t workloads) {
    if (layers_.empty() && layer == first_layer) return;
    if (layers_.empty()) layers_.push_back(first_layer);
    if (layer != layers_.back()) {
      if (layers_.size() > 1 && listed_ != workloads) break_after(layers_.size());
      if (layer == layers_.front() || layers_.size() == workloads) return mark_untrusted();
      layers_.push_back(layer);
      listed_ = 0;
    }
    if (first_layer != layers_.front()) return mark_untrusted();
    if (rank != listed_) break_after(layers_.size() - (listed_ == 0 ? 1 : 0));
    ++listed_;
    workloads_ = workloads;
  }

  /// Packets may be missing here.
  void note_gap() { certain_ = std::min(certain_, layers_.size()); }
  /// The ranks themselves are wrong.
  void mark_untrusted() { break_after(0); }
  [[nodiscard]] bool has_gap() const { return certain_ != SIZE_MAX; }

  [[nodiscard]] std::optional<Index> layer_of(std::size_t rank) const {
    // Each of n layers has listed the same n workloads, so whatever looked like a gap was none.
    const bool whole = regular_ && layers_.size() == workloads_ && listed_ == workloads_;
    return rank < layers_.size() && (whole || rank < certain_) ? std::optional(layers_[rank]) : std::nullopt;
  }

 private:
  void break_after(std::size_t layers) {
    certain_ = std::min(certain_, layers);
    regular_ = false;
  }

  std::vector<Index> layers_;
  std::size_t listed_ = 0;  ///< By the last of them.
  std::size_t workloads_ = 0;
  std::size_t certain_ = SIZE_MAX;
  bool regular_ = true;
};

}  // namespace gatord::ingest
