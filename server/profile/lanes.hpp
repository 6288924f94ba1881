#pragma once

// Successive captures nearly always repeat one list of UIDs. So a list is checked once, and gets one lane per
// position, in which the values of later captures accumulate without any lookup. Eight lanes make a block, which
// covers 48 bytes of a capture:
//
//   uid value uid value uid value uid value uid value uid value uid value uid value
//
// Where a list does not end on a block, its last block is moved back to end with it, and some lanes are doubles.

#include <array>

#include "gatord/protocol/capture.hpp"

namespace gatord::profile {

enum class Kernel : std::uint8_t { portable, avx2 };

/// The fastest that this processor has.
Kernel best_kernel();

class Lanes {
 public:
  static constexpr std::size_t block_width = 8;

  struct Totals {
    std::uint64_t sum;
    std::uint32_t min;
    std::uint32_t max;
    std::uint32_t last;
    bool operator==(const Totals&) const = default;
  };

  struct alignas(32) Block {
    std::array<std::uint64_t, block_width> sum;
    std::array<std::uint32_t, block_width> min;
    std::array<std::uint32_t, block_width> max;
    std::array<std::uint32_t, block_width> last;
  };

  /// Starts over, with the list of that capture.
  void assign(const protocol::CaptureView& capture, Kernel kernel);

  /// Accumulates a capture's samples if they have our list, and says whether they had.
  bool add(protocol::Bytes samples) { return samples.size() == pattern_.size() && add_(*this, samples.data()); }

  [[nodiscard]] Totals totals(std::size_t position) const;
  void reset_totals();

 private:
  using AddFunction = bool (*)(Lanes&, const std::uint8_t*);

  template <protocol::ByteOrder Order>
  static bool add_portable(Lanes& lanes, const std::uint8_t* samples);
  template <protocol::ByteOrder Order>
  static bool add_avx2(Lanes& lanes, const std::uint8_t* samples);

  AddFunction add_ = nullptr;
  protocol::Buffer pattern_;  ///< The samples of the first capture.
  std::vector<Block> blocks_;
  std::size_t last_block_start_ = 0;  ///< The position of its first lane.
};

}  // namespace gatord::profile
