#pragma once

#include "server/model/events.hpp"

namespace gatord::report {

/// A packet's header and every field by name. The hex follows for anything unknown or wrong, and always `with_hex`.
std::string dissect(const profile::SeenPacket& seen, bool with_hex = false);

/// The bytes at which a stream broke off or lost its framing.
std::string dissect_broken(std::uint64_t offset, protocol::Bytes rest, const protocol::Problem& problem);

}  // namespace gatord::report
