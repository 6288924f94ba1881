#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "gatord/protocol/directory.hpp"

namespace gatord::ingest {

/// All that a sample needs to know of its UID.
struct UidEntry {
  /// The usual case has its flag set, so that one AND over a capture's UIDs finds any exception.
  enum Flag : std::uint8_t {
    sampled = 1,      ///< It is in the directory, and has a series.
    selected = 2,     ///< It is in the last periodic echo.
    straggling = 4,   ///< It was in the echo before, and may come once more.
    per_job = 8,      ///< It is in the last per-job echo.
    unlimited = 16,   ///< It is sampled, and no counter set limits it.
    later_core = 32,  ///< It is of a per-core counter, and not its first.
    direct = 64,      ///< It is sampled, and no list of the cache holds its newest samples.
  };
  std::uint32_t series = 0;
  std::uint8_t flags = 0;
  std::uint8_t list = 0;  ///< The list of the cache that holds it.
  std::uint16_t set = 0;  ///< The position of its counter set in the directory.

  [[nodiscard]] bool is_held() const { return (flags & (sampled | direct)) == sampled; }
  void clear(unsigned mask) { flags &= static_cast<std::uint8_t>(~mask); }
};

/// Finds a UID's entry without a search. Entries lie in small pages, so a few high UIDs cost little memory.
class UidTable {
 public:
  /// The table's pointers, for a loop to keep in registers. It is valid until the next `add`.
  struct View {
    std::span<const std::uint32_t> offsets;
    UidEntry* entries;

    /// An entry without flags if the UID has none yet. Only one with flags may be changed.
    UidEntry& operator[](protocol::Uid uid) const {
      if (uid / page_size >= offsets.size()) [[unlikely]]
        return entries[0];
      return known(uid);
    }
    /// For a UID that has been added.
    [[nodiscard]] UidEntry& known(protocol::Uid uid) const { return entries[offsets[uid / page_size] + uid]; }
  };

  View view() { return {offsets_, entries_.data()}; }
  UidEntry& operator[](protocol::Uid uid) { return view()[uid]; }

  /// References to other entries do not outlast this.
  UidEntry& add(protocol::Uid uid) {
    const std::size_t page = uid / page_size;
    while (offsets_.size() <= page) offsets_.push_back(offset_of(offsets_.size(), 0));
    if (offsets_[page] == offset_of(page, 0)) {
      offsets_[page] = offset_of(page, entries_.size());
      entries_.resize(entries_.size() + page_size);
    }
    return view().known(uid);
  }

 private:
  static constexpr std::size_t page_size = 32;

  /// For a page whose first entry lies at `position`. The difference may wrap around.
  static std::uint32_t offset_of(std::size_t page, std::size_t position) {
    return static_cast<std::uint32_t>(position - page * page_size);
  }

  std::vector<std::uint32_t> offsets_;  ///< For each page: what to add to a UID to get the position of its entry.
  std::vector<UidEntry> entries_ = std::vector<UidEntry>(page_size);  ///< The first page stays empty.
};

}  // namespace gatord::ingest
