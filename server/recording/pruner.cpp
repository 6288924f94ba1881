#include "server/recording/pruner.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>

#include <filesystem>

#include "support/files/file.hpp"

namespace gatord::recording {
namespace {

bool has_own_naming(const std::string& name) {
  const char* pattern =
      "[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]T[0-9][0-9][0-9][0-9][0-9][0-9]Z-agent+([0-9])-*([A-Za-z0-9_-])-+([0-9])"
      "?(_+([0-9])).pipe";
  return ::fnmatch(pattern, name.c_str(), FNM_EXTMATCH) == 0;
}

bool is_finished(const std::filesystem::path& path) {
  const support::Descriptor file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  return file && ::flock(file.get(), LOCK_SH | LOCK_NB) == 0;
}

}  // namespace

void Pruner::add(const std::string& path, std::uint64_t size) {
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
    if (!has_own_naming(name) || !is_regular_file(entry->symlink_status(error))) continue;
    if (!known.contains(name) && !is_finished(entry->path())) continue;
    if (const std::uint64_t size = entry->file_size(error); !error) total_ += sizes_[{known[name], name}] = size;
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
    std::filesystem::remove(std::filesystem::path(directory_) / oldest.key().second, ignored);
  }
}

}  // namespace gatord::recording
