#include "support/files/capture_folder.hpp"

namespace gatord::support::capture {
namespace {

namespace fs = std::filesystem;

bool has(const fs::path& folder, const char* file) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(folder / file, ignored));
}

bool has_xml(const fs::path& folder) { return has(folder, captured_file) || has(folder, events_file); }

}  // namespace

bool is_folder(const fs::path& folder) {
  const bool has_name = (folder / "").parent_path().extension() == folder_extension;
  return has(folder, data_file) || (has(folder, captured_file) && has(folder, events_file)) ||
         (has_name && (has_xml(folder) || fs::is_empty(folder)));
}

bool is_whole(const fs::path& folder) { return has(folder, data_file) && has_xml(folder); }

}  // namespace gatord::support::capture
