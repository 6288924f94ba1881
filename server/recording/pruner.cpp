#include "server/recording/pruner.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include "server/recording/naming.hpp"
#include "server/recording/stored.hpp"
#include "support/files/overwriting.hpp"

namespace gatord::recording {

Pruner::Pruner(std::string directory, std::uint64_t limit) : directory_(std::move(directory)), limit_(limit) {
  scan();
  if (!sizes_.empty()) latest_ = sizes_.rbegin()->first.second;
  prune();
}

void Pruner::add(const std::string& path, bool is_whole) {
  const std::string name = std::filesystem::path(path).filename();
  if (is_whole) latest_ = name;
  // A name that could not be made can be another server's by now.
  if (!is_being_written(path)) count(name);
  prune();
}

void Pruner::count(const std::string& name) {
  constexpr std::uint64_t stat_block = 512;
  const std::filesystem::path path = directory_ / name;
  std::vector<std::filesystem::path> files = parts_of(path);
  files.emplace_back(record_path(path));
  if (path.extension() == folder_extension) files.push_back(path);
  std::uint64_t size = 0;
  Age age{{}, name};
  for (const std::filesystem::path& file : files) {
    struct stat status {};
    if (::lstat(file.c_str(), &status) != 0 || S_ISLNK(status.st_mode)) continue;
    // Some file systems give a file its blocks only later.
    size +=
        std::max(static_cast<std::uint64_t>(status.st_blocks) * stat_block, static_cast<std::uint64_t>(status.st_size));
    age.first = std::max(age.first, std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec));
  }
  if (const auto earlier = times_.find(name); earlier != times_.end())
    total_ -= sizes_.extract({earlier->second, name}).mapped();
  times_[name] = age.first;
  sizes_[age] = size;
  total_ += size;
}

void Pruner::scan() {
  const auto began = support::Clock::now();
  sizes_.clear();
  times_.clear();
  total_ = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory_, error), end; entry != end; entry.increment(error)) {
    // A record counts even if someone has deleted its recording.
    std::string name = entry->path().filename();
    if (name.ends_with(support::record_suffix)) name.resize(name.size() - support::record_suffix.size());
    if (!times_.contains(name) && has_own_naming(name) && !is_being_written(directory_ / name)) count(name);
  }
  // A large folder is looked at less often.
  next_scan_ = began + 20 * (support::Clock::now() - began);
}

void Pruner::prune() {
  // People and other servers change the folder too.
  if (support::Clock::now() >= next_scan_) scan();
  for (auto oldest = sizes_.begin(); total_ > limit_ && oldest != sizes_.end();) {
    const std::string& name = oldest->first.second;
    if (name == latest_) {
      ++oldest;
      continue;
    }
    remove_run(directory_ / name);
    total_ -= oldest->second;
    times_.erase(name);
    oldest = sizes_.erase(oldest);
  }
}

}  // namespace gatord::recording
