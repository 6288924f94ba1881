#include "support/files/folder.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include <fmt/format.h>

#include "support/error.hpp"
#include "support/files/file_kind.hpp"
#include "support/files/input_file.hpp"
#include "support/files/overwriting.hpp"
#include "support/text/text.hpp"

namespace gatord::support {
namespace {

namespace fs = std::filesystem;

/// Ours, and that of Arm NN's capture files.
constexpr std::array<std::string_view, 3> recording_extensions{".pipe", ".annotate", ".bin"};

[[noreturn]] void refuse_fifo(const std::string& path) {
  throw Error(path + " is a FIFO, which could keep this waiting for ever; to read it, name it alone");
}

class FolderSearch {
 public:
  explicit FolderSearch(const StartsAsRecording& is_recording) : is_recording_(is_recording) {}

  std::vector<std::string> find(const std::string& folder) && {
    enter(folder);
    if (files_.empty()) throw Error(fmt::format("the folder {} holds no recording", folder));
    std::ranges::sort(files_);
    return std::move(files_);
  }

 private:
  void enter(const fs::path& folder) {
    // Links can lead to one folder twice, or in a circle.
    if (!entered_.insert(canonical(folder)).second) return;
    std::vector<fs::directory_entry> entries(fs::directory_iterator(folder), {});
    // A folder goes by its own name rather than by that of a link to it.
    std::ranges::sort(entries, {}, [](const auto& entry) {
      return std::pair(entry.is_symlink(), std::string_view(entry.path().native()));
    });
    for (const fs::directory_entry& entry : entries) visit(entry);
  }

  void visit(const fs::directory_entry& entry) {
    const std::string& path = entry.path().native();
    if (path.ends_with(record_suffix)) return;
    std::error_code error;
    const fs::file_status status = entry.status(error);
    // A server can remove a file meanwhile, but a link that leads nowhere may have been meant for a run.
    if (error && entry.is_symlink()) fail_in_system("cannot follow the link " + path, error);
    if (error && status.type() != fs::file_type::not_found) fail_in_system("cannot read " + path, error);
    if (is_fifo(status)) refuse_fifo(path);
    if (is_directory(status)) enter(entry.path());
    if (is_regular_file(status) && may_be_recording(entry.path())) files_.push_back(path);
  }

  [[nodiscard]] bool may_be_recording(const fs::path& path) const {
    const std::string name = lower(path.filename().native());
    if (std::ranges::any_of(recording_extensions, [&](std::string_view end) { return name.ends_with(end); }))
      return true;
    InputFile file(path);
    if (is_recording_(file.peek(file_kind_bytes))) return true;
    const FileKind kind = kind_of_file_at(path);
    const bool is_packed = kind == FileKind::unknown && name.find(".pipe.") != std::string::npos;
    if (kind == FileKind::archive || is_packed) file.refuse("a recording");
    return false;
  }

  const StartsAsRecording& is_recording_;
  std::set<fs::path> entered_;
  std::vector<std::string> files_;
};

}  // namespace

std::vector<std::string> find_recordings(const std::vector<std::string>& paths, const StartsAsRecording& is_recording) {
  std::vector<std::string> files;
  for (std::string path : paths) {
    if (path.ends_with(record_suffix)) path.resize(path.size() - record_suffix.size());
    std::error_code ignored;
    if (paths.size() > 1 && is_fifo(fs::symlink_status(path, ignored))) refuse_fifo(path);
    if (path == "-" || !fs::is_directory(path, ignored))
      files.push_back(path);
    else
      std::ranges::move(FolderSearch(is_recording).find(path), std::back_inserter(files));
  }
  return files;
}

}  // namespace gatord::support
