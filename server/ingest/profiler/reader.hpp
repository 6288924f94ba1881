#pragma once

#include <cstdint>
#include <optional>

#include "gatord/mock/snapshot.hpp"
#include "server/ingest/conclude.hpp"
#include "server/model/agent_model.hpp"
#include "support/files/input_file.hpp"

namespace gatord::ingest {

/// Whether the file begins as a text can. A console's output can have colours, and so control characters.
bool may_hold_profile(support::InputFile& file);

/// Reads the JSON of Arm NN's profiler, alone or among other text. The file is one agent, with a network for each
/// object. Nothing if it has no trace of a profile. Throws, with the place and the cause, if it has one that cannot be
/// read.
std::optional<mock::Agent> read_profile(support::InputFile& file, const model::Options& options,
                                        const Conclude& conclude = take_snapshot);

enum class ProfileTraces : std::uint8_t {
  none,
  other_output,  ///< Arm NN's log or the profiler's tables, as a run leaves them that has printed no JSON.
  json,          ///< Or a part of it.
};
/// It reads no further than it must.
ProfileTraces find_profile_traces(support::InputFile& file);

}  // namespace gatord::ingest
