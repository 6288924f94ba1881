#pragma once

#include <cstdint>
#include <optional>

#include "gatord/protocol/annotate/decoder.hpp"
#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/framer.hpp"

namespace gatord::protocol {

/// Of a pipe agent's recording, and of an annotating thread's.
inline constexpr const char* pipe_extension = ".pipe";
inline constexpr const char* annotation_extension = ".annotate";

/// Whether these are the first bytes of a connection, in either protocol.
inline bool is_recording(Bytes start) { return !lack_of_recording(start) || annotate::looks_like_greeting(start); }

/// Nothing if it is wrong or cut.
inline std::optional<annotate::Greeting> greeting_of(Bytes start) {
  annotate::Decoder decoder;
  for (; !start.empty() && decoder.greeting() == nullptr && !decoder.fault(); start = start.subspan(1))
    decoder.feed(start.first(1), [](const auto& /*message*/) {});
  return decoder.greeting() != nullptr ? std::optional(*decoder.greeting()) : std::nullopt;
}

}  // namespace gatord::protocol
