#pragma once

#include <functional>
#include <string>

namespace gatord::support {

/// Appends the next part, and says whether there may be more. Throws if a file cannot be read.
using Stream = std::function<bool(std::string&)>;

/// As far as it reaches when it is opened.
Stream stream_file(const std::string& path);
/// A tar archive of a folder's files. Their names and the folder's must be under 100 bytes.
Stream stream_tar(const std::string& folder);

}  // namespace gatord::support
