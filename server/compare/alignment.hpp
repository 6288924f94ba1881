#pragma once

// Which network and which layer of one run is which of another.

#include <cstddef>
#include <vector>

#include "gatord/mock/snapshot.hpp"

namespace gatord::compare {

/// One of the two is null for a thing that was gained or lost.
template <class Thing>
struct Match {
  const Thing* base = nullptr;
  const Thing* fresh = nullptr;

  [[nodiscard]] bool is_whole() const { return base != nullptr && fresh != nullptr; }
};

struct NetworkMatch : Match<mock::Network> {
  std::vector<Match<mock::Layer>> layers{};  ///< In their order.
};

/// Above this product of the two numbers of layers, they are matched by name alone.
inline constexpr std::size_t most_aligned_pairs = 1U << 22;

/// The base's networks in their order, then those that were gained, and then any layers of no network, as number 0.
///
/// Layers are matched by kind and order, since one more operator changes the numbers in all later names.
std::vector<NetworkMatch> align(const mock::Timeline& base, const mock::Timeline& fresh);

}  // namespace gatord::compare
