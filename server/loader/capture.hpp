#pragma once

// Opens a capture of gatord as a stored run.

#include <memory>

#include "server/recording/run_reader.hpp"

namespace gatord::loader {

bool is_capture(const recording::StoredRun& run);

/// The run must outlive the reader. Its first `next` throws if the capture cannot be read, or holds nothing that can.
std::unique_ptr<recording::RunReader> open_capture(const recording::StoredRun& run);

}  // namespace gatord::loader
