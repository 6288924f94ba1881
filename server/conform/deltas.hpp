#pragma once

// What the values of delta counters show. The suite cannot know the true counts, so it looks at how they behave.

#include <cstdint>
#include <map>
#include <optional>

#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/directory_index.hpp"

namespace gatord::conform {

/// Follows the samples of each UID of a delta counter.
class Deltas {
 public:
  explicit Deltas(const protocol::DirectoryIndex& directory) : directory_(directory.directory()) {}

  void add(const protocol::CaptureView& capture);

  struct Course {
    std::uint64_t samples = 0;
    std::uint64_t rises = 0;
    std::uint64_t falls = 0;
    std::uint32_t first = 0;
    std::uint32_t last = 0;
    std::uint64_t first_ns = 0;
    std::uint64_t last_ns = 0;
    double sum = 0;  ///< Without the first sample, which covers an unknown time.

    /// Events in each second, or 0 if it cannot be told.
    [[nodiscard]] double rate() const {
      return last_ns > first_ns ? sum * 1e9 / static_cast<double>(last_ns - first_ns) : 0;
    }
  };
  [[nodiscard]] const std::map<protocol::Uid, Course>& courses() const { return courses_; }
  /// 0 for a UID that has not come.
  [[nodiscard]] double rate_of(protocol::Uid uid) const;

  /// A UID whose samples have risen that often, and never fallen, as a running total's do.
  [[nodiscard]] std::optional<protocol::Uid> find_rising(std::uint64_t rises) const;

 private:
  protocol::DirectoryIndex directory_;
  std::map<protocol::Uid, Course> courses_;
};

}  // namespace gatord::conform
