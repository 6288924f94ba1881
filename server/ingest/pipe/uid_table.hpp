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

/// Finds a UID's entry without a search. Most agents number their counters from 0, so the entries of low UIDs lie in
/// one array. The others lie in small pages, so that a few high UIDs cost little memory.
class UidTable {
 public:
  /// The table, with what a loop should keep in registers. It is valid until the table grows.
  class View {
   public:
    explicit View(UidTable& table) : table_(table), low_(table.low_) {}

    /// An entry without flags if the UID has none yet. Only one with flags may be changed.
    UidEntry& operator[](std::size_t uid) const {
      if (uid < low_.size()) [[likely]]
        return low_[uid];
      return table_.in_page(uid);
    }

   private:
    UidTable& table_;
    std::span<UidEntry> low_;
  };

  UidEntry& operator[](protocol::Uid uid) { return View(*this)[uid]; }

  /// Makes the UIDs below `end` low ones. References to entries do not outlast this.
  void extend_low(std::size_t end) {
    low_.reserve(end);
    while (low_.size() < end) low_.push_back(in_page(low_.size()));
  }

  /// References to other entries do not outlast this.
  UidEntry& add(protocol::Uid uid) {
    if (uid < low_.size()) return low_[uid];
    const std::size_t page = uid / page_size;
    if (page >= pages_.size()) pages_.resize(page + 1);
    if (pages_[page] == 0) {
      pages_[page] = static_cast<std::uint16_t>(paged_.size() / page_size);
      paged_.resize(paged_.size() + page_size);
    }
    return in_page(uid);
  }

 private:
  static constexpr std::size_t page_size = 32;

  UidEntry& in_page(std::size_t uid) {
    const std::size_t page = uid / page_size;
    return paged_[(page < pages_.size() ? pages_[page] : 0) * page_size + uid % page_size];
  }

  std::vector<UidEntry> low_;
  std::vector<std::uint16_t> pages_;                                ///< Where each page lies in `paged_`.
  std::vector<UidEntry> paged_ = std::vector<UidEntry>(page_size);  ///< The first page stays empty.
};

}  // namespace gatord::ingest
