#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "gatord/protocol/directory.hpp"

namespace gatord::ingest {

/// All that a sample needs to know of its UID.
struct UidEntry {
  enum Flag : std::uint8_t {
    sampled = 1,      ///< It is in the directory, and has a series.
    selected = 2,     ///< It is in the last periodic echo.
    straggling = 4,   ///< It was in the echo before, and may come once more.
    per_job = 8,      ///< It is in the last per-job echo.
    in_set = 16,      ///< Its counter set has a limit.
    later_core = 32,  ///< It is of a per-core counter, and not its first.
    held = 64,        ///< A list of the cache holds its newest samples.
  };
  std::uint16_t series = 0;
  std::uint8_t flags = 0;
  std::uint8_t list = 0;       ///< The one that holds it.
  std::uint16_t set = 0;       ///< The position of its counter set in the directory.
  std::uint8_t signature = 0;  ///< Of the last list of UIDs that began with this one,
  std::uint8_t repeats = 0;    ///< and how often in a row that has come.

  void clear(unsigned mask) { flags &= static_cast<std::uint8_t>(~mask); }
};

/// Finds a UID's entry without a search. Entries lie in small pages, so a few high UIDs cost little memory.
class UidTable {
 public:
  /// An entry without flags if the UID has none yet. Only one with flags may be changed.
  UidEntry& operator[](protocol::Uid uid) {
    const std::size_t page = uid / page_size;
    return entries_[(page < pages_.size() ? pages_[page] : 0) * page_size + uid % page_size];
  }

  /// References to other entries do not outlast this.
  UidEntry& add(protocol::Uid uid) {
    const std::size_t page = uid / page_size;
    if (page >= pages_.size()) pages_.resize(page + 1);
    if (pages_[page] == 0) {
      pages_[page] = static_cast<std::uint16_t>(entries_.size() / page_size);
      entries_.resize(entries_.size() + page_size);
    }
    return (*this)[uid];
  }

 private:
  static constexpr std::size_t page_size = 32;

  std::vector<std::uint16_t> pages_;                                  ///< Where each lies among the entries.
  std::vector<UidEntry> entries_ = std::vector<UidEntry>(page_size);  ///< The first page stays empty.
};

}  // namespace gatord::ingest
