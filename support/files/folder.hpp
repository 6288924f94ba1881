#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace gatord::support {

using StartsAsRecording = std::function<bool(std::span<const std::uint8_t>)>;

/// The files that paths from a command line stand for. A folder stands for all recordings at any depth under it, links
/// followed, in the order of their paths. A run's record stands for its recording.
///
/// Nothing that can be a recording is passed over: a file that has the name of one is listed, for its reader to refuse.
/// Throws for an archive, a broken link or a FIFO in a folder, and for a folder without a recording.
std::vector<std::string> find_recordings(const std::vector<std::string>& paths, const StartsAsRecording& is_recording);

}  // namespace gatord::support
