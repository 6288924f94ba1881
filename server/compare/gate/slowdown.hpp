#pragma once

// When the gate calls an item slower; docs/gate.md explains the rules.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "server/compare/gate/times.hpp"

namespace gatord::compare {

enum class Verdict : std::uint8_t { slower, too_few, too_noisy, no_reference, faster, unchanged, too_small };

inline bool is_undecided(Verdict verdict) { return verdict >= Verdict::too_few && verdict <= Verdict::no_reference; }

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
  bool is_relative = false;  ///< The change is that beside the other items, and not that of its own times.
};

/// Compares each item after taking out the machine's speed, which the other items show. `threshold` is a factor.
/// With `paired`, equal positions belong to one inference, so the speed is taken out for each by itself.
std::vector<Comparison> compare_items(const Side& base, const Side& fresh, double threshold, bool paired);

/// Compares the first item as it is.
Comparison compare_plainly(const Side& base, const Side& fresh, double threshold);

}  // namespace gatord::compare
