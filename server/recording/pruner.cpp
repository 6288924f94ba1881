#include "server/recording/pruner.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>
#include <vector>

#include "gatord/protocol/recording.hpp"
#include "server/recording/naming.hpp"
#include "support/files/file.hpp"

namespace gatord::recording {
namespace {

/// The file itself, or the connections in a folder. Links are never followed.
std::vector<std::filesystem::path> parts_of(const std::filesystem::path& path) {
  std::error_code error;
  if (path.extension() != folder_extension)
    return is_regular_file(symlink_status(path, error)) ? std::vector{path} : std::vector<std::filesystem::path>();
  std::vector<std::filesystem::path> parts;
  if (!is_directory(symlink_status(path, error))) return parts;
  for (std::filesystem::directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
    if (entry->path().extension() == protocol::annotation_extension && is_regular_file(entry->symlink_status(error)))
      parts.push_back(*entry);
  }
  return parts;
}

std::uint64_t size_of(const std::vector<std::filesystem::path>& files) {
  std::uint64_t total = 0;
  for (const std::filesystem::path& file : files) {
    std::error_code error;
    if (const std::uint64_t size = file_size(file, error); !error) total += size;
  }
  return total;
}

bool is_finished(const std::filesystem::path& path) {
  const support::Descriptor file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  return file && ::flock(file.get(), LOCK_SH | LOCK_NB) == 0;
}

}  // namespace

void Pruner::add(const std::string& path) {
  const std::uint64_t size = size_of(parts_of(path));
  const std::string name = std::filesystem::path(path).filename();
  if (auto seen_before = sizes_.extract({0, name})) total_ -= seen_before.mapped();
  sizes_[{++finished_, name}] = size;
  total_ += size;
  prune();
}

void Pruner::scan() {
  std::map<std::string, std::uint64_t> known;
  for (const auto& [age, size] : sizes_) known[age.second] = age.first;
  sizes_.clear();
  total_ = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory_, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!has_own_naming(name)) continue;
    const std::vector<std::filesystem::path> parts = parts_of(*entry);
    if (!parts.empty() && (known.contains(name) || is_finished(*entry)))
      total_ += sizes_[{known[name], name}] = size_of(parts);
  }
}

void Pruner::prune() {
  // People and other servers change the folder too. A large one is looked at less often.
  if (const auto began = support::Clock::now(); began >= next_scan_) {
    scan();
    next_scan_ = began + 20 * (support::Clock::now() - began);
  }
  while (total_ > limit_ && sizes_.size() > 1) {
    const auto oldest = sizes_.extract(sizes_.begin());
    total_ -= oldest.mapped();
    std::error_code ignored;
    const std::filesystem::path path = std::filesystem::path(directory_) / oldest.key().second;
    for (const std::filesystem::path& part : parts_of(path)) remove(part, ignored);
    ::rmdir(path.c_str());
  }
}

}  // namespace gatord::recording
