#pragma once

// The time between markers. A glob can mean any set of names, so all times are kept while there are few. After that,
// the gaps are known for each name and each family that one thread sends in order. The rest needs only three times.

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/model/durations.hpp"
#include "server/model/names.hpp"
#include "support/text/quick_text.hpp"

namespace gatord::model {

class Markers {
 public:
  /// `limit` bounds the names, and the markers whose times are all kept.
  Markers(std::size_t limit, Findings& findings) : limit_(limit), names_(limit, findings, Findings::Figures::markers) {}

  [[gnu::always_inline]] void add(std::string_view text, std::uint64_t thread, std::int64_t time) {
    Recent& recent = recent_[support::quick_hash(text) % recent_.size()];
    ++count_;
    if (count_ <= limit_ || !support::is_same(recent.text, text) || recent.tally == nullptr) [[unlikely]]
      recent = look_up(text, time);
    recent.tally->add(thread, time);
    if (recent.family != nullptr) recent.family->add(thread, time);
  }

  [[nodiscard]] std::size_t size() const { return tallies_.size() + std::min<std::size_t>(count_, limit_) / 16; }
  void describe(mock::Annotations& annotations) const;

 private:
  struct Tally {
    std::uint64_t count = 0;
    std::uint64_t thread = 0;
    std::int64_t first = INT64_MAX;
    std::int64_t second = INT64_MAX;
    std::int64_t last = INT64_MIN;
    Durations gaps;  ///< It lacks some if the markers came out of order, or from several threads.
    std::vector<std::int64_t> times;

    [[gnu::always_inline]] void add(std::uint64_t from, std::int64_t time) {
      if (from == thread && time >= last && count > 0)
        gaps.add(static_cast<std::uint64_t>(time) - static_cast<std::uint64_t>(last));
      ++count;
      thread = from;
      last = std::max(last, time);
      if (time >= second) return;
      second = std::max(first, time);
      first = std::min(first, time);
    }
  };

  struct alignas(32) Recent {
    std::string_view text;
    Tally* tally = nullptr;
    Tally* family = nullptr;
  };

  /// Also keeps the time, while there is room.
  Recent look_up(std::string_view text, std::int64_t time);

  std::size_t limit_;
  std::uint64_t count_ = 0;
  Names names_;
  std::deque<Tally> tallies_;  ///< By the index of a name or a family.
  std::array<Recent, 64> recent_{};
};

/// Works its gaps out from its times.
void measure_gaps(mock::Marker& marker);

}  // namespace gatord::model
