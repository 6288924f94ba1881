#pragma once

#include <utility>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/framer.hpp"
#include "gatord/protocol/packet.hpp"

namespace gatord::sim {

/// Cuts a stream into packets and keeps their exact bytes, for passing them on.
class PacketCutter {
 public:
  explicit PacketCutter(protocol::Framer framer = protocol::Framer()) : framer_(std::move(framer)) {}

  /// Takes bytes off the front of `input` until a packet is whole, and says whether one is.
  bool next(protocol::Bytes& input) {
    if (whole_) bytes_.clear();
    const protocol::Bytes before = input;
    whole_ = framer_.next(input, packet_);
    protocol::Writer(bytes_).bytes(before.first(before.size() - input.size()));
    return whole_;
  }

  /// The whole packet; or, if there is none, the bytes since the last one.
  [[nodiscard]] protocol::Bytes bytes() const { return bytes_; }
  [[nodiscard]] const protocol::Packet& packet() const { return packet_; }
  [[nodiscard]] const protocol::Framer& framer() const { return framer_; }

  /// For bytes that will never be a packet, once the caller has dealt with them.
  void discard() { bytes_.clear(); }

 private:
  protocol::Framer framer_;
  protocol::Packet packet_;
  protocol::Buffer bytes_;
  bool whole_ = false;
};

}  // namespace gatord::sim
