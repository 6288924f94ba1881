#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace gatord::support {

using StartsAsRecording = std::function<bool(std::span<const std::uint8_t>)>;
/// Whether a file or a whole folder is a run in another program's format. It can be empty.
using IsOtherRun = std::function<bool(const std::string& path)>;

struct FoundRecordings {
  std::vector<std::string> files;
  std::vector<std::string> missing;  ///< Those of which only the record is there.
};

/// The files that paths from a command line stand for. A folder stands for all recordings at any depth under it, links
/// followed, in the order of their paths. A run's record stands for its recording.
///
/// Nothing that can be a recording is passed over: a file that has the name of one is listed, for its reader to refuse.
/// Throws for a path that is not there, for a folder without a recording, and for an archive, a broken link or a FIFO
/// in a folder.
FoundRecordings find_recordings(const std::vector<std::string>& paths, const StartsAsRecording& is_recording,
                                const IsOtherRun& is_other_run = {});

}  // namespace gatord::support
