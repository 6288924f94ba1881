#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/error.hpp"

namespace gatord::agent::detail {

/// The values that a register of so many bits can hold, as a mask. A width of 0 stands for 64.
constexpr std::uint64_t mask_of(unsigned width) { return width == 0 ? UINT64_MAX : UINT64_MAX >> (64 - width); }

/// Turns the readings of one event counter on one core into the events that are still to be sent.
class Tally {
 public:
  struct Reading {
    std::uint64_t value = 0;
    std::uint64_t ns = 0;
  };
  /// `width` is as in `Counter`. Events count from that reading.
  Tally(unsigned width, Reading first) : width_(width), last_(first) {}

  /// Cuts off a part wherever the events fill one, up to `room` of them. Gives the reason if the events since the last
  /// reading cannot be told. The next sample is then saturated, so that the server does not trust the total.
  support::Failure add(Reading reading, std::size_t room);

  /// When each part was full.
  [[nodiscard]] const std::vector<std::uint64_t>& parts() const { return parts_; }
  /// Gives the value of the sample that follows the parts, and counts them all as sent.
  std::uint32_t take();

  [[nodiscard]] bool wraps() const { return mask_of(width_) != UINT64_MAX; }
  [[nodiscard]] std::uint64_t last_read_ns() const { return last_.ns; }

 private:
  /// Readings that follow each other.
  struct Stretch {
    double events = 0;
    std::uint64_t ns = 0;
    std::uint64_t longest_gap_ns = 0;
  };

  support::Failure doubt_wraps(Reading before, std::uint64_t step);
  support::Failure doubt_reset(std::uint64_t fallen_from);

  unsigned width_;
  Reading last_;
  Stretch earlier_;
  Stretch current_;
  unsigned resets_ = 0;
  std::uint64_t rest_ = 0;  ///< Less than a part.
  std::vector<std::uint64_t> parts_;
  bool is_unknown_ = false;
};

}  // namespace gatord::agent::detail
