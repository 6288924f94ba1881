#pragma once

#include <cstdint>
#include <ctime>
#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "support/text/units.hpp"

namespace gatord::recording {

/// Keeps the finished runs in a folder within a size on the disk. Those that were finished first go first, whichever
/// server wrote them. It touches only files that have a server's own naming, and none that a server still has locked.
class Pruner {
 public:
  Pruner(std::string directory, std::uint64_t limit);

  /// The latest that is whole is kept whatever its size, so that its test can fetch it. One that is not may be what has
  /// filled the disk.
  void add(const std::string& path, bool is_whole);

 private:
  using Time = std::pair<std::time_t, long>;  ///< Of a run's last write, as `stat` gives it.
  using Age = std::pair<Time, std::string>;

  /// Takes the place of an earlier count of that run.
  void count(const std::string& name);
  void scan();
  void prune();

  std::filesystem::path directory_;
  std::uint64_t limit_;
  std::map<Age, std::uint64_t> sizes_;
  std::map<std::string, Time> times_;
  std::uint64_t total_ = 0;
  std::string latest_;
  support::Clock::time_point next_scan_{};
};

}  // namespace gatord::recording
