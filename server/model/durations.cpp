#include "server/model/durations.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

namespace gatord::model {

void Durations::add_row(std::size_t power) {
  rows_.reserve(rows_.size() + 1);
  rows_.emplace_back();
  row_numbers_[power] = static_cast<std::uint8_t>(rows_.size());
}

void Durations::add_early(std::uint64_t ns, std::uint32_t inference, std::uint32_t early) {
  constexpr std::size_t most_runs_in_an_inference = 16;
  if (early_.size() >= most_runs_in_an_inference * early) {
    longest_warmup_ = std::min(longest_warmup_, inference - 1);
    return add(ns);
  }
  early_.push_back({ns, inference});
  tally(ns);
}

void Durations::merge(const Durations& other) {
  count_ += other.count_;
  if (__builtin_add_overflow(total_, other.total_, &total_)) total_ = UINT64_MAX;
  late_min_ = std::min(late_min_, other.late_min_);
  late_max_ = std::max(late_max_, other.late_max_);
  longest_warmup_ = std::min(longest_warmup_, other.longest_warmup_);
  early_.insert(early_.end(), other.early_.begin(), other.early_.end());
  for (std::size_t power = 0; power < powers; ++power) {
    if (other.row_numbers_[power] == 0) continue;
    const Row& theirs = other.rows_[other.row_numbers_[power] - 1U];
    Row& ours = row(power);
    for (std::size_t bucket = 0; bucket < buckets; ++bucket) ours[bucket] += theirs[bucket];
  }
}

Durations Durations::delayed(std::uint64_t inferences, std::uint32_t early) const {
  Durations later = *this;
  later.early_.clear();
  if (longest_warmup_ != UINT32_MAX)
    later.longest_warmup_ = static_cast<std::uint32_t>(std::min<std::uint64_t>(longest_warmup_ + inferences, early));
  for (const Early& one : early_) {
    if (one.inference + inferences <= early) {
      later.early_.push_back({one.ns, static_cast<std::uint32_t>(one.inference + inferences)});
      continue;
    }
    later.longest_warmup_ = std::min(later.longest_warmup_, early);
    later.late_min_ = std::min(later.late_min_, one.ns);
    later.late_max_ = std::max(later.late_max_, one.ns);
  }
  return later;
}

std::optional<Durations> Durations::after(std::uint32_t warmup) const {
  if (warmup > longest_warmup_) return std::nullopt;
  Durations rest = *this;
  std::erase_if(rest.early_, [&](const Early& one) {
    if (one.inference > warmup) return false;
    --rest.count_;
    --rest.bucket_of(one.ns);
    if (!saturated()) rest.total_ -= one.ns;
    return true;
  });
  return rest;
}

std::uint64_t Durations::min() const {
  return early_.empty() ? late_min_ : std::min(late_min_, std::ranges::min(early_, {}, &Early::ns).ns);
}

std::uint64_t Durations::max() const {
  return early_.empty() ? late_max_ : std::max(late_max_, std::ranges::max(early_, {}, &Early::ns).ns);
}

std::uint64_t Durations::percentile(double percent) const {
  // In whole numbers, since 99.9 has no exact binary form.
  constexpr std::uint64_t whole = 100'000'000;
  const auto part = static_cast<std::uint64_t>(std::llround(percent * (whole / 100.0)));
  const std::uint64_t rank = count_ / whole * part + (count_ % whole * part + whole - 1) / whole;
  if (rank <= 1) return min();
  std::uint64_t passed = 0;
  for (std::size_t power = 0; power < powers && rank < count_; ++power) {
    if (row_numbers_[power] == 0) continue;
    for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
      passed += rows_[row_numbers_[power] - 1U][bucket];
      if (passed < rank) continue;
      const std::uint64_t width = std::uint64_t{1} << shift_of(power);
      const std::uint64_t lowest = ((power == 0 ? 0 : buckets) + bucket) * width;
      return std::clamp(lowest + width / 2, min(), max());
    }
  }
  return max();
}

mock::Timing Durations::timing() const {
  if (count_ == 0) return {};
  return {count_,         total_,         min(), percentile(50),
          percentile(95), percentile(99), max(), std::make_shared<const Durations>(*this)};
}

std::size_t Durations::memory() const {
  return sizeof *this + rows_.capacity() * sizeof(Row) + early_.capacity() * sizeof(Early);
}

}  // namespace gatord::model
