#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/problem.hpp"

namespace gatord::protocol {

inline constexpr std::uint32_t default_max_packet = 16U << 20;
inline constexpr std::uint32_t max_first_packet = 64U << 10;

/// Cuts a stream into packets, however it is split into reads.
///
/// A packet that lies whole in the input is handed out in place. Only one that straddles reads is copied, and that
/// copy grows with the bytes that have arrived, never with the length that the header claims.
class Framer {
 public:
  /// For an agent's stream, whose first packet sets the byte order.
  explicit Framer(std::uint32_t max_packet = default_max_packet) : max_packet_(max_packet) {}

  /// For a server's stream, which follows the agent's byte order.
  explicit Framer(ByteOrder order, std::uint32_t max_packet = default_max_packet)
      : max_packet_(max_packet), order_(order), order_known_(true), in_place_(true) {}

  /// Takes the next packet off the front of `input`. The packet is valid until the next call, and while the input is.
  /// Returns false once the input is used up.
  bool next(Bytes& input, Packet& packet) {
    if (in_place_ && input.size() >= header_size) {
      const auto length = load<std::uint32_t>(input.data() + 4, order_);
      if (length < sequence_flag && length <= max_packet_ && length <= input.size() - header_size) {
        packet = {
            {load<std::uint32_t>(input.data(), order_)}, order_, false, offset_, input.subspan(header_size, length)};
        input = input.subspan(header_size + length);
        offset_ += header_size + length;
        return true;
      }
    }
    return assemble(input, packet);
  }

  /// Right after `next`: passes over whole packets that the caller has dealt with in place.
  void skip(Bytes& input, std::size_t size) {
    input = input.subspan(size);
    offset_ += size;
  }

  /// Right after `next`: lets a fast path take packets off the front of `input` in place. `take` gets the input and
  /// gives a size. It must take only whole packets, which `next` would give, and which have no sequence number.
  template <class Take>
  void lend(Bytes& input, Take&& take) {
    assert(pending().empty() && !failure_);
    const std::size_t size = take(input);
    assert(size <= input.size());
    skip(input, size);
  }

  /// Set once framing is lost. All later input is discarded.
  [[nodiscard]] const std::optional<Problem>& failure() const { return failure_; }

  /// What is wrong if the stream ends here.
  [[nodiscard]] std::optional<Problem> unfinished() const;

  /// The bytes of the packet that is incomplete, or that lost the framing.
  [[nodiscard]] Bytes pending() const { return handed_out_ ? Bytes{} : Bytes{partial_}; }

  /// A number of bytes, at least one, that does not reach past the end of the current packet.
  [[nodiscard]] std::uint64_t bytes_wanted() const;

  /// Where the last whole packet ended.
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] ByteOrder order() const { return order_; }
  [[nodiscard]] bool order_known() const { return order_known_; }

 private:
  struct Extent {
    std::uint64_t length;
    bool sequenced;
    [[nodiscard]] std::uint64_t total() const { return header_size + (sequenced ? 4 : 0) + length; }
  };

  bool assemble(Bytes& input, Packet& packet);
  bool gather(Bytes& input, std::uint64_t size);
  bool learn_order(Bytes& input);
  [[nodiscard]] Extent extent() const;

  std::uint32_t max_packet_;
  ByteOrder order_ = ByteOrder::little;
  bool order_known_ = false;
  bool in_place_ = false;
  bool handed_out_ = false;
  std::uint32_t first_packet_limit_ = UINT32_MAX;
  std::uint64_t offset_ = 0;
  Buffer partial_;
  std::optional<Problem> failure_;
};

/// What a file that begins with these bytes lacks to be a recording, or nothing. Twelve bytes are enough.
std::optional<std::string> lack_of_recording(Bytes start);

/// Whether these are the first bytes that a little-endian agent receives.
bool begins_with_acknowledgement(Bytes start);

}  // namespace gatord::protocol
