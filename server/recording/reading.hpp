#pragma once

#include <functional>

#include "server/ingest/pipe/reader.hpp"
#include "support/files/input_file.hpp"

namespace gatord::profile {

/// Runs a recording through a profile, in flat memory. `after_read` gets the offset that has been reached.
mock::Agent read_recording(support::InputFile& file, const ProfileOptions& options, mock::AgentId id = 1,
                           const std::function<void(std::uint64_t)>& after_read = {});

}  // namespace gatord::profile
