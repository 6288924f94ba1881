#include "server/model/durations.hpp"

#include <algorithm>

namespace gatord::model {

void Durations::add_row(std::size_t power) {
  rows_.reserve(rows_.size() + 1);
  rows_.emplace_back();
  row_numbers_[power] = static_cast<std::uint8_t>(rows_.size());
}

void Durations::merge(const Durations& other) {
  count_ += other.count_;
  if (__builtin_add_overflow(total_, other.total_, &total_)) total_ = UINT64_MAX;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
  for (std::size_t power = 0; power < powers; ++power) {
    if (other.row_numbers_[power] == 0) continue;
    const Row& theirs = other.rows_[other.row_numbers_[power] - 1U];
    Row& ours = row(power);
    for (std::size_t bucket = 0; bucket < buckets; ++bucket) ours[bucket] += theirs[bucket];
  }
}

std::uint64_t Durations::percentile(std::uint64_t percent) const {
  const std::uint64_t rank = (count_ * percent + 99) / 100;
  if (rank == 1) return min_;
  std::uint64_t passed = 0;
  for (std::size_t power = 0; power < powers && rank < count_; ++power) {
    if (row_numbers_[power] == 0) continue;
    for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
      passed += rows_[row_numbers_[power] - 1U][bucket];
      if (passed < rank) continue;
      const std::uint64_t width = std::uint64_t{1} << shift_of(power);
      const std::uint64_t lowest = ((power == 0 ? 0 : buckets) + bucket) * width;
      return std::clamp(lowest + width / 2, min_, max_);
    }
  }
  return max_;
}

mock::Timing Durations::timing() const {
  if (count_ == 0) return {};
  return {count_, total_, min_, percentile(50), percentile(95), percentile(99), max_};
}

}  // namespace gatord::model
