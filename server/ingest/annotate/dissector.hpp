#pragma once

#include <cstdint>
#include <string>

#include "gatord/protocol/annotate/messages.hpp"

namespace gatord::ingest {

/// One line, with every field by name.
std::string dissect(const protocol::annotate::Greeting& greeting);
std::string dissect(const protocol::annotate::Message& message, std::uint32_t thread, std::uint64_t offset);

}  // namespace gatord::ingest
