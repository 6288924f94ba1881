#pragma once

// The files of a capture folder of gatord.

#include <filesystem>
#include <memory>

#include "server/recording/run_reader.hpp"

namespace gatord::loader {

/// Also for one that lacks its data, so that it is refused and not passed over.
bool is_capture_folder(const std::filesystem::path& folder);
bool is_capture(const recording::StoredRun& run);

/// The run must outlive the reader. Its first `next` throws if the capture cannot be read, or holds nothing that can.
std::unique_ptr<recording::RunReader> open_capture(const recording::StoredRun& run);

}  // namespace gatord::loader
