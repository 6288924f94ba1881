#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "gatord/protocol/bytes.hpp"
#include "tests/helpers/synthetic.hpp"

namespace gatord::bench {

using protocol::Buffer;

/// A stream: the introduction, and then the block several times.
struct Load {
  Buffer introduction;
  Buffer block;
  std::size_t repeats = 1;
  std::uint64_t items = 0;   ///< Captures or executions, in all.
  std::string expectations;  ///< A command file with the right totals.
  bool annotates = false;
  bool one_packet_per_write = false;  ///< Otherwise the whole block is one write.

  [[nodiscard]] std::uint64_t bytes() const { return block.size() * repeats; }
};

/// Captures of random values. With several entries in `backends`, lists of those lengths take turns.
Load captures(const std::vector<std::size_t>& backends, std::uint64_t bytes);

/// Captures of 8 counters out of 1000, in other shapes than one steady list.
enum class Shape : std::uint8_t { steady, lists_in_turn, random_lists, per_job };
Load shaped(Shape shape, std::uint64_t bytes);

/// Nested spans, a marker and a counter value, over and over.
Load annotations(std::uint64_t bytes);

/// Inferences of a network of 30 layers as Arm NN sends them, with fresh GUIDs throughout.
Load timeline(std::uint64_t bytes);

/// The packets of a recording of Arm NN 23.08 with five layers. Its inferences are repeated with fresh GUIDs and later
/// times.
Load armnn_timeline(std::uint64_t bytes);

/// What each agent of a crowd sends: 100 captures of 8 counters.
Load hundred_captures();

}  // namespace gatord::bench
