#pragma once

// Successive captures nearly always repeat one list of UIDs. So a list is checked once, and gets one lane per
// position, in which the values of later captures accumulate without any lookup. Eight lanes make a block, which
// covers 48 bytes of a capture:
//
//   uid value uid value uid value uid value uid value uid value uid value uid value
//
// Where a list does not end on a block, its last block is moved back to end with it, and some samples are in two lanes.
// A list shorter than a block leaves lanes over, which hold whatever follows the capture and are never read.

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/detail/layout.hpp"
#include "server/model/series_table.hpp"

namespace gatord::ingest {

using protocol::detail::CaptureLayout;

enum class Kernel : std::uint8_t { portable, avx2, neon };

/// The fastest that this processor has.
Kernel best_kernel();

class CaptureAccumulator {
 public:
  static constexpr std::size_t block_width = 8;
  static constexpr std::size_t block_size = block_width * protocol::sample_size;

  struct alignas(32) Block {
    std::array<std::uint64_t, block_width> sum;
    std::array<std::uint32_t, block_width> min;
    std::array<std::uint32_t, block_width> max;
    std::array<std::uint32_t, block_width> last;
  };

  /// What the kernels work on.
  struct State {
    std::size_t size = 0;        ///< Of a capture's samples, in bytes.
    std::size_t last_block = 0;  ///< Where in the samples it starts, in bytes.
    protocol::Buffer pattern;    ///< The samples of the first capture, padded to a block.
    std::array<std::uint8_t, block_size> uid_mask{};
    std::vector<Block> blocks;
  };

  /// Whole periodic captures that lie back to back. Its words are in the byte order of the wire.
  struct Run {
    const std::uint8_t* packets;
    std::size_t count;
    std::uint64_t header;
    std::uint64_t timestamp;
    std::uint64_t timestamp_changes = 0;  ///< Gets the bits in which any timestamp differs from that one.
  };

  /// Starts over, with the list of that capture.
  void assign(const protocol::CaptureView& capture, Kernel kernel);

  /// Accumulates a capture's samples if they have our list, and says whether they had.
  bool add(protocol::Bytes samples) { return samples.size() == state_.size && add_one_(state_, samples.data()); }

  /// Accumulates captures of the run up to the first with another header or list, and says how many.
  /// A block's worth of bytes must be readable after the run.
  std::size_t add(Run& run) { return add_run_(state_, run); }

  [[nodiscard]] std::size_t packet_size() const { return CaptureLayout::samples + state_.size; }
  [[nodiscard]] model::Totals totals(std::size_t position) const;
  void reset_totals();

 private:
  template <protocol::ByteOrder Order>
  void choose_kernel(Kernel kernel);

  State state_;
  bool (*add_one_)(State&, const std::uint8_t*) = nullptr;
  std::size_t (*add_run_)(State&, Run&) = nullptr;
};

}  // namespace gatord::ingest
