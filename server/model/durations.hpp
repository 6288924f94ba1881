#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "gatord/mock/snapshot.hpp"

namespace gatord::model {

inline constexpr const char* saturated_total = "the total does not fit in 64 bits";

/// Running statistics of durations, with a histogram for percentiles.
///
/// Each power of two has 64 buckets, so a bucket's middle is within 0.8% of anything in it. A power gets its buckets
/// when it is first used: a dense histogram would cost 30 KB for each layer of each agent.
///
/// Those of a network's first inferences are also listed, so that a warm-up can be taken out again afterwards.
class Durations {
 public:
  /// How many inferences are listed, unless a command file is known to need more.
  static constexpr std::uint32_t usual_early_inferences = 100;

  [[gnu::always_inline]] void add(std::uint64_t ns) {
    if (ns < late_min_) [[unlikely]]
      late_min_ = ns;
    if (ns > late_max_) [[unlikely]]
      late_max_ = ns;
    tally(ns);
  }
  /// `inference` counts from 1. The first `early` are listed.
  [[gnu::always_inline]] void add(std::uint64_t ns, std::uint64_t inference, std::uint32_t early) {
    if (inference > early) [[likely]] {
      if (early < longest_warmup_) [[unlikely]]
        longest_warmup_ = early;
      return add(ns);
    }
    add_early(ns, static_cast<std::uint32_t>(inference), early);
  }

  void merge(const Durations& other);
  /// As if `inferences` others had come before. At most the first `early` stay listed.
  [[nodiscard]] Durations delayed(std::uint64_t inferences, std::uint32_t early) const;
  /// Without the first inferences. Nothing if that many were not listed.
  [[nodiscard]] std::optional<Durations> after(std::uint32_t warmup) const;

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] std::uint64_t total() const { return total_; }
  [[nodiscard]] bool saturated() const { return total_ == UINT64_MAX; }
  [[nodiscard]] std::uint32_t longest_warmup() const { return longest_warmup_; }
  /// These three need a count above 0.
  [[nodiscard]] std::uint64_t min() const;
  [[nodiscard]] std::uint64_t max() const;
  [[nodiscard]] std::uint64_t percentile(double percent) const;

  [[nodiscard]] mock::Timing timing() const;
  [[nodiscard]] std::size_t memory() const;

 private:
  static constexpr std::size_t bucket_bits = 6;
  static constexpr std::size_t buckets = 1U << bucket_bits;
  static constexpr std::size_t powers = 65 - bucket_bits;
  using Row = std::array<std::uint64_t, buckets>;
  struct Early {
    std::uint64_t ns;
    std::uint32_t inference;
  };

  /// Power 0 holds 0 to 63, power 1 holds 64 to 127, and each later one twice the span of the one before.
  static constexpr std::size_t shift_of(std::size_t power) { return power == 0 ? 0 : power - 1; }

  [[gnu::always_inline]] void tally(std::uint64_t ns) {
    ++count_;
    if (__builtin_add_overflow(total_, ns, &total_)) total_ = UINT64_MAX;
    ++bucket_of(ns);
  }
  [[gnu::always_inline]] std::uint64_t& bucket_of(std::uint64_t ns) {
    const auto power = static_cast<std::size_t>(std::bit_width(ns >> bucket_bits));
    return row(power)[ns >> shift_of(power) & (buckets - 1)];
  }
  [[gnu::always_inline]] Row& row(std::size_t power) {
    if (row_numbers_[power] == 0) [[unlikely]]
      add_row(power);
    return rows_[row_numbers_[power] - 1U];
  }
  void add_row(std::size_t power);
  void add_early(std::uint64_t ns, std::uint32_t inference, std::uint32_t early);

  std::uint64_t count_ = 0;
  std::uint64_t total_ = 0;
  std::uint64_t late_min_ = UINT64_MAX;  ///< These two leave out the listed ones.
  std::uint64_t late_max_ = 0;
  std::vector<Row> rows_;
  std::array<std::uint8_t, powers> row_numbers_{};  ///< From 1; 0 for none.
  std::uint32_t longest_warmup_ = UINT32_MAX;
  std::vector<Early> early_;
};

}  // namespace gatord::model
