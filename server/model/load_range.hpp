#pragma once

#include <array>
#include <cstddef>
#include <limits>

#include "server/model/durations.hpp"

namespace gatord::model {

/// The lowest and highest mean and percentiles that a layer had in any of many loads, in a fixed size.
class LoadRange {
 public:
  struct Range {
    double lowest = std::numeric_limits<double>::infinity();
    double highest = 0;
  };

  /// For a load in which the layer ran.
  void add(const Durations& load);
  void merge(const LoadRange& other);

  [[nodiscard]] Range mean() const { return mean_; }
  /// A percentile that is not kept lies between its two neighbours that are.
  [[nodiscard]] Range percentile(double percent) const;

 private:
  static constexpr std::array<double, 8> kept_percents{0, 25, 50, 75, 90, 95, 99, 100};

  Range mean_;
  std::array<Range, kept_percents.size()> percentiles_;
};

}  // namespace gatord::model
