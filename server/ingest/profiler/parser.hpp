#pragma once

#include <cstddef>
#include <cstdint>

#include "server/ingest/profiler/node.hpp"
#include "support/files/input_file.hpp"

namespace gatord::ingest::profiler {

/// The file lists all inferences under each event, so all times have to be held until its end.
inline constexpr std::size_t most_held_bytes = 512U << 20;

struct Object {
  Node armnn;
  std::size_t bytes = 0;  ///< Of memory.
};

/// Reads from the key "ArmNN" to the end of the object that has it, or to the end of the file. It counts `line` on.
/// Throws, with the place and the likely cause, if the text is not JSON or needs more than `room` bytes.
Object parse_object(support::InputFile& file, std::uint64_t& line, std::size_t room);

}  // namespace gatord::ingest::profiler
