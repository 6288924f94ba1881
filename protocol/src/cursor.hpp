#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/problem.hpp"

namespace gatord::protocol {

/// Unwinds a decoder to its entry point, which turns it back into a value. It never leaves the library.
struct Malformed : std::exception {
  explicit Malformed(Problem found) : problem(std::move(found)) {}
  Problem problem;
};

/// Runs `decode`, and adds the problem that stopped it, if any. Returns whether it got to the end.
template <class Decode>
bool attempt(std::vector<Problem>& problems, Decode&& decode) {
  try {
    decode();
    return true;
  } catch (Malformed& malformed) {
    problems.push_back(std::move(malformed.problem));
    return false;
  }
}

/// Bounds-checked reading of a packet's body. Each read names its field, for the problem that it may raise.
class Cursor {
 public:
  explicit Cursor(const Packet& packet) : packet_(&packet) {}

  [[nodiscard]] std::size_t position() const { return position_; }
  [[nodiscard]] std::size_t remaining() const { return packet_->body.size() - position_; }
  /// The stream offset of the next field.
  [[nodiscard]] std::uint64_t offset() const { return packet_->body_offset() + position_; }

  Bytes take(std::uint64_t size, std::string_view field);
  std::uint8_t u8(std::string_view field) { return take(1, field)[0]; }
  std::uint16_t u16(std::string_view field) { return load<std::uint16_t>(take(2, field).data(), packet_->order); }
  std::uint32_t u32(std::string_view field) { return load<std::uint32_t>(take(4, field).data(), packet_->order); }
  std::uint64_t u64(std::string_view field) { return load<std::uint64_t>(take(8, field).data(), packet_->order); }
  std::uint64_t sized(std::size_t size, std::string_view field) { return size == 4 ? u32(field) : u64(field); }

  struct Halves {
    std::uint16_t high;
    std::uint16_t low;
  };
  Halves halves(std::string_view field);

  /// Reads an offset that counts from `base`, and gives a cursor there, with at least `needed` bytes ahead of it.
  Cursor follow(std::size_t base, std::uint64_t needed, std::string_view field);

  /// Whether the next word is 0, which stands for an absent string. If so, it is consumed.
  bool skip_if_zero(std::string_view field);

  /// A sized string. Padding that the packet lacks is excused; with `may_be_cut`, so is the NUL.
  std::string_view string(std::string_view field, bool may_be_cut = false);

  /// Text up to a NUL.
  std::string_view c_string(std::string_view field);

 private:
  const Packet* packet_;
  std::size_t position_ = 0;
};

/// The problem of a body that is not `fixed` bytes and then whole items of `item` bytes.
std::optional<Problem> check_length(const Packet& packet, std::size_t fixed, std::size_t item);

}  // namespace gatord::protocol
