#include "support/files/overwriting.hpp"

#include <filesystem>

#include "support/error.hpp"
#include "support/files/capture_folder.hpp"
#include "support/files/file_kind.hpp"

namespace gatord::support {
namespace {

/// With every link followed, also one that leads to no file yet.
std::filesystem::path final_name(std::filesystem::path path) {
  constexpr int most_links = 40;
  std::error_code ignored;
  for (int link = 0; link < most_links && is_symlink(path, ignored); ++link)
    path = path.parent_path() / read_symlink(path, ignored);
  return weakly_canonical(absolute(path, ignored), ignored);
}

bool names_a_file(const std::string& path) {
  std::error_code ignored;
  return !path.empty() && path != "-" && !std::filesystem::is_other(path, ignored);
}

}  // namespace

bool is_stored_run(const std::string& path) {
  if (final_name(path).string().ends_with(record_suffix)) return true;
  if (std::error_code ignored; path == "-" || !std::filesystem::is_regular_file(path, ignored)) return false;
  const FileKind kind = kind_of_file_at(path);
  const bool has_name = path.ends_with(".pipe") || path.ends_with(".annotate");
  const std::filesystem::path file = final_name(path);
  const std::filesystem::path name = file.filename();
  const bool is_of_capture =
      (name == capture::data_file || name == capture::captured_file || name == capture::events_file) &&
      capture::is_folder(file.parent_path());
  return is_of_capture || kind == FileKind::recording || kind == FileKind::profile || kind == FileKind::archive ||
         (has_name && kind != FileKind::empty);
}

bool is_same_file(const std::string& first, const std::string& second) {
  if (!names_a_file(first) || !names_a_file(second)) return false;
  std::error_code ignored;
  if (std::filesystem::equivalent(first, second, ignored)) return true;
  const std::filesystem::path name = final_name(first);
  return !name.empty() && name == final_name(second);
}

void refuse_overwriting(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs) {
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    const auto refuse = [&](const char* what) { throw Error(*output + what + "; choose another name for the output"); };
    for (const std::string& input : inputs) {
      if (is_same_file(*output, input == "-" ? "/dev/stdin" : input)) refuse(" is also an input");
    }
    if (is_stored_run(*output)) refuse(" belongs to a stored run, which is never replaced");
    // Two outputs can share a stream that is already open, whatever file is behind it.
    if (output->starts_with("/dev/")) continue;
    for (auto earlier = outputs.begin(); earlier != output; ++earlier) {
      if (is_same_file(*output, *earlier)) refuse(" is named for two outputs");
    }
  }
}

}  // namespace gatord::support
