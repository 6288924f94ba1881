#pragma once

// What no output may replace.

#include <string>
#include <string_view>
#include <vector>

namespace gatord::support {

/// A run's record has the name of its recording, and then this.
inline constexpr std::string_view record_suffix = ".record.json";

/// Whether the file is a recording, even a damaged or packed one, a profile or a part of a capture, or has the name of
/// a record.
bool is_stored_run(const std::string& path);

/// Whether both name one regular file, or would once it is made.
bool is_same_file(const std::string& first, const std::string& second);

/// Throws if an output would replace a stored run, an input or another output. Empty names and streams are left out.
void refuse_overwriting(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs = {});

}  // namespace gatord::support
