#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "support/text/units.hpp"

namespace gatord::recording {

/// Keeps the finished recordings in a folder within a size. It touches only files that have a server's own naming, and
/// none that a server still has locked.
class Pruner {
 public:
  Pruner(std::string directory, std::uint64_t limit) : directory_(std::move(directory)), limit_(limit) { prune(); }

  /// The latest is kept whatever its size, so that its test can fetch it.
  void add(const std::string& path);

 private:
  /// Those of other servers come first, by the time in their names; then ours, in the order of their ends.
  using Age = std::pair<std::uint64_t, std::string>;

  void scan();
  void prune();

  std::string directory_;
  std::uint64_t limit_;
  std::map<Age, std::uint64_t> sizes_;
  std::uint64_t total_ = 0;
  std::uint64_t finished_ = 0;
  support::Clock::time_point next_scan_{};
};

}  // namespace gatord::recording
