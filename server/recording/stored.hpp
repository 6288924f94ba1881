#pragma once

// The files of one run: a recording, or a folder of an annotating process's recordings, and the record beside it.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "server/recording/run_record.hpp"

namespace gatord::recording {

std::string record_path(const std::string& recording);

/// The file itself, or the connections in a folder. Links are never followed.
std::vector<std::filesystem::path> parts_of(const std::filesystem::path& recording);
/// Of those parts.
std::uint64_t bytes_of(const std::filesystem::path& recording);

/// A server holds a lock until the recording and its record are complete.
bool is_being_written(const std::string& recording);

/// Nothing if there is none. Throws if it cannot be read.
std::optional<RunRecord> read_record(const std::string& recording);
/// Replaces the record as a whole, or leaves the old one. Throws if it cannot.
void write_record(const std::string& recording, const RunRecord& record);

void remove_run(const std::string& recording);

}  // namespace gatord::recording
