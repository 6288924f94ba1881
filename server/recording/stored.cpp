#include "server/recording/stored.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <fstream>
#include <iterator>

#include "gatord/protocol/recording.hpp"
#include "support/files/file.hpp"
#include "support/files/output_file.hpp"
#include "support/files/overwriting.hpp"

namespace gatord::recording {

std::string record_path(const std::string& recording) { return recording + std::string(support::record_suffix); }

std::vector<std::filesystem::path> parts_of(const std::filesystem::path& recording) {
  std::error_code error;
  const std::filesystem::file_status status = symlink_status(recording, error);
  if (is_regular_file(status)) return {recording};
  std::vector<std::filesystem::path> parts;
  if (!is_directory(status)) return parts;
  for (std::filesystem::directory_iterator entry(recording, error), end; entry != end; entry.increment(error)) {
    if (entry->path().extension() == protocol::annotation_extension && is_regular_file(entry->symlink_status(error)))
      parts.push_back(*entry);
  }
  return parts;
}

std::uint64_t bytes_of(const std::filesystem::path& recording) {
  std::uint64_t total = 0;
  for (const std::filesystem::path& part : parts_of(recording)) {
    std::error_code error;
    if (const std::uint64_t size = file_size(part, error); !error) total += size;
  }
  return total;
}

bool is_being_written(const std::string& recording) {
  const support::Descriptor file(::open(recording.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  return file && ::flock(file.get(), LOCK_SH | LOCK_NB) != 0;
}

std::optional<RunRecord> read_record(const std::string& recording) {
  constexpr std::uintmax_t largest = 1U << 20;
  const std::string path = record_path(recording);
  std::error_code error;
  if (!exists(std::filesystem::symlink_status(path, error))) return std::nullopt;
  // It also refuses what is no regular file.
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) support::fail_in_system("cannot read the record " + path, error);
  if (size > largest) throw support::Error("cannot read the record " + path + ": it is larger than 1 MiB");
  std::ifstream file(path, std::ios::binary);
  if (!file) support::fail_in_system("cannot read the record " + path);
  return parse_record({std::istreambuf_iterator<char>(file), {}}, path);
}

void write_record(const std::string& recording, const RunRecord& record) {
  support::OutputFile(record_path(recording), support::OutputFile::Replaces::anything).write_whole(json_of(record));
}

void remove_run(const std::string& recording) {
  std::error_code ignored;
  for (const std::filesystem::path& part : parts_of(recording)) remove(part, ignored);
  ::rmdir(recording.c_str());
  // Last, so that nothing that is left of the recording passes for whole.
  support::remove_regular_file(record_path(recording));
}

}  // namespace gatord::recording
