#pragma once

#include <memory>

#include "gatord/mock/snapshot.hpp"
#include "server/recording/run_reader.hpp"
#include "support/files/input_file.hpp"

namespace gatord::recording {

/// Reads the connections of one annotating process. `first` is the first of its files, which may be a pipe.
mock::Agent read_annotations(std::unique_ptr<support::InputFile> first, const StoredRun& run,
                             const ReadOptions& options);

}  // namespace gatord::recording
