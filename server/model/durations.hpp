#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "gatord/mock/snapshot.hpp"

namespace gatord::model {

/// Running statistics of durations, with a histogram for percentiles.
///
/// Each power of two has 64 buckets, so a bucket's middle is within 0.8% of anything in it. A power gets its buckets
/// when it is first used: a dense histogram would cost 30 KB for each layer of each agent.
class Durations {
 public:
  void add(std::uint64_t ns) {
    ++count_;
    if (__builtin_add_overflow(total_, ns, &total_)) total_ = UINT64_MAX;
    min_ = std::min(min_, ns);
    max_ = std::max(max_, ns);
    const std::size_t power = static_cast<std::size_t>(std::bit_width(ns >> bucket_bits));
    ++row(power)[ns >> shift_of(power) & (buckets - 1)];
  }

  void merge(const Durations& other);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] bool saturated() const { return total_ == UINT64_MAX; }
  [[nodiscard]] mock::Timing timing() const;

 private:
  static constexpr std::size_t bucket_bits = 6;
  static constexpr std::size_t buckets = 1U << bucket_bits;
  static constexpr std::size_t powers = 65 - bucket_bits;
  using Row = std::array<std::uint64_t, buckets>;

  /// Power 0 holds 0 to 63, power 1 holds 64 to 127, and each later one twice the span of the one before.
  static constexpr std::size_t shift_of(std::size_t power) { return power == 0 ? 0 : power - 1; }

  Row& row(std::size_t power) {
    if (row_numbers_[power] == 0) add_row(power);
    return rows_[row_numbers_[power] - 1U];
  }
  void add_row(std::size_t power);
  [[nodiscard]] std::uint64_t percentile(std::uint64_t percent) const;

  std::uint64_t count_ = 0;
  std::uint64_t total_ = 0;
  std::uint64_t min_ = UINT64_MAX;
  std::uint64_t max_ = 0;
  std::vector<Row> rows_;
  std::array<std::uint8_t, powers> row_numbers_{};  ///< From 1; 0 for none.
};

}  // namespace gatord::model
