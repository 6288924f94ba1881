#pragma once

// The statistics of the gate; docs/gate.md explains them. Times are logarithms here, so that a ratio is a difference.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace gatord::compare {

/// Times in nanoseconds, by run, item and inference. NaN where the item did not run.
using Side = std::vector<std::vector<std::vector<double>>>;

enum class Verdict : std::uint8_t { slower, too_few, too_noisy, no_reference, faster, unchanged, too_small };

/// As factors: 1.25 is 25% slower.
struct Change {
  double estimate = 1;
  double low = 1;
  double high = 1;
};

struct Comparison {
  Verdict verdict = Verdict::too_few;
  double base_ns = 0;  ///< These two are medians.
  double new_ns = 0;
  double share = 0;
  std::size_t samples = 0;  ///< Of the side that has fewer.
  std::optional<Change> change;
};

/// Fewer samples than this give no proper interval.
inline constexpr std::size_t enough_samples = 5;

/// Compares each item after taking out the machine's speed, which the other items show. `threshold` is a factor.
/// With `paired`, equal positions belong to one inference, so the speed is taken out for each by itself.
std::vector<Comparison> compare_items(const Side& base, const Side& fresh, double threshold, bool paired);

/// Compares the first item as it is.
Comparison compare_plainly(const Side& base, const Side& fresh, double threshold);

}  // namespace gatord::compare
