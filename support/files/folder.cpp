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

bool has_name_of_recording(const fs::path& path) {
  return std::ranges::count(recording_extensions, lower(path.extension().native())) > 0;
}

std::string recording_of(const std::string& record) { return record.substr(0, record.size() - record_suffix.size()); }

bool is_lone_record(const std::string& record) {
  std::error_code ignored;
  return !fs::exists(recording_of(record), ignored) && fs::exists(record, ignored);
}

/// A link such as `latest.pipe` is no further run.
void drop_second_names(std::vector<std::string>& files) {
  const auto is_link = [](const std::string& file) {
    std::error_code ignored;
    return fs::is_symlink(file, ignored) && fs::is_regular_file(file, ignored);
  };
  if (std::ranges::none_of(files, is_link)) return;
  std::error_code ignored;
  std::set<fs::path> seen;
  for (const std::string& file : files) {
    if (!is_link(file)) seen.insert(fs::canonical(file, ignored));
  }
  std::vector<std::string> kept;
  for (std::string& file : files) {
    if (!is_link(file) || seen.insert(fs::canonical(file, ignored)).second) kept.push_back(std::move(file));
  }
  files = std::move(kept);
}

class FolderSearch {
 public:
  FolderSearch(const StartsAsRecording& is_recording, const IsOtherRun& is_other_run, FoundRecordings& found)
      : is_recording_(is_recording), is_other_run_(is_other_run), found_(found) {}

  void add(const std::string& folder) && {
    enter(folder);
    if (files_.empty()) throw Error(fmt::format("the folder {} holds no recording", folder));
    std::ranges::sort(files_);
    std::ranges::move(files_, std::back_inserter(found_.files));
  }

 private:
  void enter(const fs::path& folder) {
    // Links can lead to one folder twice, or in a circle.
    if (!entered_.insert(canonical(folder)).second) return;
    if (is_other_run(folder)) return files_.push_back(folder);
    std::vector<fs::directory_entry> entries(fs::directory_iterator(folder), {});
    // A folder goes by its own name rather than by that of a link to it.
    std::ranges::sort(entries, {}, [](const auto& entry) {
      return std::pair(entry.is_symlink(), std::string_view(entry.path().native()));
    });
    for (const fs::directory_entry& entry : entries) visit(entry);
  }

  void visit(const fs::directory_entry& entry) {
    const std::string& path = entry.path().native();
    if (path.ends_with(record_suffix)) {
      if (is_lone_record(path)) found_.missing.push_back(recording_of(path));
      return;
    }
    std::error_code error;
    const fs::file_status status = entry.status(error);
    // A server can remove a file meanwhile, but a link that leads nowhere may have been meant for a run.
    if (error && entry.is_symlink()) fail_in_system("cannot follow the link " + path, error);
    if (error && status.type() != fs::file_type::not_found) fail_in_system("cannot read " + path, error);
    if (is_fifo(status)) refuse_fifo(path);
    if (is_directory(status)) enter(entry.path());
    if (is_other(status) && has_name_of_recording(path))
      throw Error(path + " is a device or a socket, not a recording");
    if (is_regular_file(status) && may_be_recording(entry.path())) files_.push_back(path);
  }

  [[nodiscard]] bool may_be_recording(const fs::path& path) const {
    if (has_name_of_recording(path)) return true;
    InputFile file(path);
    if (is_recording_(file.peek(file_kind_bytes)) || is_other_run(path)) return true;
    const FileKind kind = kind_of_file_at(path);
    const bool is_packed =
        kind == FileKind::unknown && lower(path.filename().native()).find(".pipe.") != std::string::npos;
    if (kind == FileKind::archive || is_packed) file.refuse("a recording");
    return false;
  }

  [[nodiscard]] bool is_other_run(const std::string& path) const { return is_other_run_ && is_other_run_(path); }

  const StartsAsRecording& is_recording_;
  const IsOtherRun& is_other_run_;
  FoundRecordings& found_;
  std::set<fs::path> entered_;
  std::vector<std::string> files_;
};

}  // namespace

FoundRecordings find_recordings(const std::vector<std::string>& paths, const StartsAsRecording& is_recording,
                                const IsOtherRun& is_other_run) {
  FoundRecordings found;
  for (const std::string& given : paths) {
    const bool is_record = given.ends_with(record_suffix);
    const std::string path = is_record ? recording_of(given) : given;
    std::error_code error;
    if (paths.size() > 1 && is_fifo(fs::symlink_status(path, error))) refuse_fifo(path);
    const fs::file_status status = fs::status(path, error);
    if (is_record && paths.size() > 1 && is_lone_record(given))
      found.missing.push_back(path);
    else if (path != "-" && error)
      fail_in_system("cannot read " + path, error);
    else if (path != "-" && is_directory(status))
      FolderSearch(is_recording, is_other_run, found).add(path);
    else
      found.files.push_back(path);
  }
  drop_second_names(found.files);
  return found;
}

}  // namespace gatord::support
