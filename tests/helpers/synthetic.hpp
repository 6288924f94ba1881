#pragma once

// Synthetic input for tests, benchmarks and fuzzing seeds, made by our own encoders and simulator.

#include <cstddef>
#include <cstdint>

#include "client-sim/scenario/scenario.hpp"
#include "gatord/protocol/bytes.hpp"

namespace gatord::synthetic {

using protocol::Buffer;

/// All that a scenario's agent sends in that time, to a server that selects everything and asks for one job.
Buffer play(const sim::Scenario& scenario, sim::Duration duration);

/// Stream metadata, and a directory of delta counters "c0", "c1"... with their numbers as UIDs.
Buffer introduction(std::size_t counters, protocol::ByteOrder order = protocol::ByteOrder::little);

/// Files of the three vendors, with that many records, frames or entries.
Buffer npd_file(std::size_t records, std::uint32_t record_size);
Buffer tidl_log(std::size_t frames);
/// Of each eight entries, four carry 64 bytes.
Buffer ptt_file(std::size_t entries, bool wide, bool pipe_mode);

}  // namespace gatord::synthetic
