#pragma once

#include <functional>

#include "protocol/support/input_file.hpp"
#include "server/profile/profile.hpp"

namespace gatord::profile {

/// Runs a recording through a profile, in flat memory. `after_read` gets the offset that has been reached.
mock::Agent read_recording(support::InputFile& file, const ProfileOptions& options, mock::AgentId id = 1,
                           const std::function<void(std::uint64_t)>& after_read = {});

}  // namespace gatord::profile
