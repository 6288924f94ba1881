#pragma once

// A packet is two words and a body, with nothing between packets:
//
//   word 0   family 31:26 | class 25:19 | type 18:16 | stream id 7:0     (class and type together are the id)
//   word 1   length of the body. In family 1: length 23:0, and bit 24 for a sequence number before the body

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "gatord/protocol/bytes.hpp"

namespace gatord::protocol {

/// Where Arm NN looks for a server.
inline constexpr const char* armnn_address = "@gatord_namespace";

inline constexpr std::size_t header_size = 8;
inline constexpr std::uint32_t stream_magic = 0x45495434;
inline constexpr std::uint32_t timeline_family = 1;
inline constexpr std::uint32_t sequence_flag = 1U << 24;

/// The value is the high half of word 0.
enum class PacketKind : std::uint16_t {
  metadata = 0x0000,
  acknowledgement = 0x0001,
  directory = 0x0002,
  directory_request = 0x0003,
  periodic_selection = 0x0004,
  job_selection = 0x0005,
  activate_timeline = 0x0006,
  deactivate_timeline = 0x0007,
  timeline_declarations = 0x0400,
  timeline_messages = 0x0401,
  periodic_capture = 0x0c00,
  capture_before_job = 0x0c08,
  capture_after_job = 0x0c09,
};

/// Every kind, in the order of Arm NN's version table.
std::span<const PacketKind> all_packet_kinds();

/// "unknown" for a value outside the enumeration.
std::string_view name_of(PacketKind kind);

struct Header {
  std::uint32_t word = 0;

  static constexpr Header of(PacketKind kind) { return {std::uint32_t{static_cast<std::uint16_t>(kind)} << 16}; }

  [[nodiscard]] constexpr std::uint32_t family() const { return word >> 26; }
  [[nodiscard]] constexpr std::uint32_t id() const { return word >> 16 & 0x3ff; }
  [[nodiscard]] constexpr std::uint32_t packet_class() const { return word >> 19 & 0x7f; }
  [[nodiscard]] constexpr std::uint32_t type() const { return word >> 16 & 7; }
  [[nodiscard]] constexpr std::uint32_t stream_id() const { return word & 0xff; }
  [[nodiscard]] constexpr PacketKind kind() const { return static_cast<PacketKind>(word >> 16); }
  bool operator==(const Header&) const = default;
};
static_assert(Header::of(PacketKind::capture_after_job).family() == 3);
static_assert(Header::of(PacketKind::capture_after_job).id() == 9);
static_assert(Header::of(PacketKind::timeline_messages).family() == timeline_family);

/// A view of one whole packet. It owns nothing.
struct Packet {
  Header header;
  ByteOrder order = ByteOrder::little;
  bool sequenced = false;
  std::uint64_t offset = 0;  ///< Of the header, from the start of the stream.
  Bytes body;

  [[nodiscard]] std::size_t prefix_size() const { return header_size + (sequenced ? 4 : 0); }
  [[nodiscard]] std::uint64_t body_offset() const { return offset + prefix_size(); }

  [[nodiscard]] PacketKind kind() const {
    // 19.11 sends captures under the header of the declarations, whose length is always odd.
    if (header.kind() == PacketKind::timeline_declarations && body.size() >= 8 && body.size() % 6 == 2) {
      return PacketKind::periodic_capture;
    }
    return header.kind();
  }
};

/// Appends a header, lets `write_body` append the body, and fills in the length.
template <std::invocable WriteBody>
void write_packet(Writer& out, PacketKind kind, WriteBody&& write_body) {
  out.u32(Header::of(kind).word);
  const std::size_t length = out.reserve_words(1);
  write_body();
  out.patch(length, out.size() - length - 4);
}

/// In its own byte order, and without a sequence number.
inline void append_packet(Buffer& bytes, const Packet& packet) {
  Writer out(bytes, packet.order);
  out.u32(packet.header.word);
  out.u32(static_cast<std::uint32_t>(packet.body.size()));
  out.bytes(packet.body);
}

/// For the acknowledgement, the directory request and the two timeline switches.
inline void write_empty_packet(Writer& out, PacketKind kind) {
  write_packet(out, kind, [] {});
}

}  // namespace gatord::protocol
