#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/message_reader.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/problem.hpp"

namespace gatord::ingest {

/// A packet, after the reader has taken it in.
struct SeenPacket {
  const protocol::Packet& packet;
  const protocol::MessageReader* reader;  ///< Null before the timeline declarations.
  std::span<const protocol::Problem> problems;
  bool refused;  ///< It had an error.
};

/// Sees a stream as it is on the wire. Having one turns the fast paths off. The arguments are valid during the call.
class PacketObserver {
 public:
  virtual ~PacketObserver() = default;
  virtual void on_packet(const SeenPacket& seen) = 0;
  /// The framing was lost, or the stream was cut. `rest` is what there is of the packet at `offset`.
  virtual void on_broken_stream(std::uint64_t offset, protocol::Bytes rest, const protocol::Problem& problem) = 0;
  /// The greeting or a message of an annotating thread, as a line of text.
  virtual void on_annotation(const std::string& /*line*/) {}
  /// What the server sends in one piece. It need not be a packet.
  virtual void on_sent(protocol::Bytes /*bytes*/, protocol::ByteOrder /*order*/) {}
};

}  // namespace gatord::ingest
