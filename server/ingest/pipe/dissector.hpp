#pragma once

#include <cstdint>
#include <string>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/problem.hpp"
#include "server/ingest/packet_observer.hpp"

namespace gatord::ingest {

/// A packet's header and every field by name. The hex follows for anything unknown or wrong, and always `with_hex`.
std::string dissect(const SeenPacket& seen, bool with_hex = false);

/// What a server sent in one piece, with its hex.
std::string dissect_sent(protocol::Bytes bytes, protocol::ByteOrder order);

/// The bytes at which a stream broke off or lost its framing.
std::string dissect_broken(std::uint64_t offset, protocol::Bytes rest, const protocol::Problem& problem);

}  // namespace gatord::ingest
