#pragma once

// The times that the gate compares, and the machine's speed in them. They are logarithms, so a ratio is a difference.

#include <cmath>
#include <cstddef>
#include <vector>

namespace gatord::compare {

/// Times in nanoseconds, by run, item and inference. NaN where the item did not run.
using Side = std::vector<std::vector<std::vector<double>>>;
using Values = std::vector<double>;
using ByRun = std::vector<Values>;

/// Fewer samples than this give no proper interval.
inline constexpr std::size_t enough_samples = 5;

/// Without the NaNs.
Values sorted_values(const ByRun& runs);
double median_of(const Values& sorted);

/// A median, and how far it could be off: by the ranks of a 95% interval, and at least as far as one run's median is.
struct Median {
  explicit Median(const ByRun& runs);

  Values values;
  double middle;
  double below = 0;
  double above = 0;
};

/// An item's times on one side.
struct Times {
  Times(const Side& side, std::size_t item);
  [[nodiscard]] double typical_ns() const { return median.values.empty() ? 0 : std::round(std::exp(median.middle)); }
  [[nodiscard]] double weight() const { return typical_ns() * static_cast<double>(median.values.size()); }

  ByRun logs;
  Median median;
  ByRun speed;     ///< For each time: how much slower than in the base the other items were.
  ByRun relative;  ///< The times without that.
  double top_speed = NAN;
};

/// Fills in `speed` and `relative` of those items.
void take_out_speed(std::vector<Times>& side, const std::vector<Times>& base, const std::vector<std::size_t>& items,
                    bool paired);

/// Notes how fast the machine ever was in the base. Jitter of single items says nothing about that, so the range of the
/// others' speed counts only if it explains a good part of the items' variation.
void find_top_speeds(std::vector<Times>& base, const std::vector<std::size_t>& items);

}  // namespace gatord::compare
