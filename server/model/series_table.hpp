#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/directory_index.hpp"
#include "server/model/counter_identity.hpp"
#include "server/model/findings.hpp"

namespace gatord::model {

/// Makes the compiler branch on a condition, where it would otherwise compute both outcomes for every sample.
[[gnu::always_inline]] inline bool is_rare(bool condition) {
  return __builtin_expect_with_probability(static_cast<long>(condition), 0, 0.999) != 0;
}

/// Of the samples of one UID in a batch.
struct Totals {
  std::uint64_t sum;
  std::uint32_t min;
  std::uint32_t max;
  std::uint32_t last;
};

/// Consecutive captures of one list of UIDs.
struct Batch {
  std::uint64_t captures = 0;
  std::uint64_t last_capture = 0;
  std::uint64_t last_timestamp_ns = 0;
  std::uint64_t timestamp_changes = 0;  ///< The bits in which any timestamp differed from the list's first.
};

/// The figures of one counter on one core. Its names stay in the directory until a snapshot needs them.
/// The struct fills one cache line, since each sample of a changing list goes to another series.
struct alignas(64) SeriesState {
  std::uint64_t last_capture = 0;
  std::uint64_t last_timestamp_ns = 0;
  std::uint64_t samples = 0;
  std::int64_t sum = 0;
  std::int64_t max = INT64_MIN;
  std::int64_t min = INT64_MAX;
  std::int64_t last = 0;
  std::int32_t carry = 0;  ///< How often the sum has wrapped, upwards less downwards.
  protocol::Uid uid = 0;
  bool timestamp_changed = false;  ///< A timestamp has differed from the first.

  [[gnu::always_inline]] void tally(std::uint64_t count, std::int64_t total, std::int64_t lowest,
                                    std::int64_t highest) {
    samples += count;
    if (is_rare(__builtin_add_overflow(sum, total, &sum))) carry += total > 0 ? 1 : -1;
    if (is_rare(lowest < min)) min = lowest;
    // A new maximum is not rare: many counters only rise.
    max = std::max(max, highest);
  }

  void add(const Totals& totals, const Batch& batch) {
    tally(batch.captures, static_cast<std::int64_t>(totals.sum), totals.min, totals.max);
    if (is_rare(!timestamp_changed))
      timestamp_changed = batch.timestamp_changes != 0 || batch.last_timestamp_ns != last_timestamp_ns;
    last_capture = batch.last_capture;
    last_timestamp_ns = batch.last_timestamp_ns;
    last = totals.last;
  }
};
static_assert(sizeof(SeriesState) == 64);

/// The first sample of a series.
struct SeriesStart {
  std::int64_t value = 0;
  std::uint64_t timestamp_ns = 0;
  std::uint64_t offset = 0;
  std::optional<CounterId> counter{};  ///< For a source that has ids of its own in place of UIDs.
};

/// Every series of an agent, across changes of its directory.
class SeriesTable {
 public:
  /// So that the sum of a batch cannot overflow.
  static constexpr std::uint64_t largest_batch = INT32_MAX;

  /// A series keeps up to `history_points` for plotting; fewer if the agent's series would pass `history_budget`.
  SeriesTable(std::size_t history_points, std::size_t history_budget)
      : wanted_points_(history_points), history_budget_(history_budget) {}

  /// A series goes on if the directory still has its counter, under any UID. The others are kept apart, as replaced.
  /// `before` is null for the first directory.
  void use_directory(const CounterDescriptions* before, const CounterDescriptions& now, Findings& findings);

  /// For a UID that has no series. Gives its position, which holds until the directory changes.
  std::uint32_t start(protocol::Uid uid, const SeriesStart& first);

  /// Samples and batches come in the order of the stream.
  void add(std::uint32_t position, const Totals& totals, const Batch& batch) { states_[position].add(totals, batch); }
  /// To go with each `add`, if there is a history.
  void add_to_history(std::uint32_t position, const Totals& totals, const Batch& batch) {
    add_point(position,
              {batch.last_timestamp_ns, batch.captures, static_cast<double>(totals.sum), totals.min, totals.max});
  }

  /// For a series with a `CounterId`. Its values come in any order, so the first and the last go by their times.
  [[gnu::always_inline]] void add_value(std::uint32_t position, std::int64_t time, std::int64_t value) {
    SeriesState& state = states_[position];
    const auto timestamp = static_cast<std::uint64_t>(time);
    state.tally(1, value, value, value);
    if (time >= static_cast<std::int64_t>(state.last_timestamp_ns)) {
      state.last_timestamp_ns = timestamp;
      state.last = value;
    } else if (SeriesStart& first = starts_[position]; time < static_cast<std::int64_t>(first.timestamp_ns)) {
      first.timestamp_ns = timestamp;
      first.value = value;
    }
    if (has_history()) add_point(position, {timestamp, 1, static_cast<double>(value), value, value});
  }

  [[nodiscard]] bool has_history() const { return points_ > 0; }

  /// How many captures may be added at once, with the same history as if they came one by one.
  [[nodiscard]] std::uint64_t batch_limit(std::uint32_t position) const;

  [[nodiscard]] const std::vector<SeriesState>& states() const { return states_; }
  [[nodiscard]] const SeriesStart& start_of(std::size_t position) const { return starts_[position]; }
  /// For a loop that adds many samples, by position.
  [[nodiscard]] std::span<SeriesState> writable_states() { return states_; }
  [[nodiscard]] std::size_t size() const { return states_.size() + replaced_.size(); }

  /// All series, by UID. This uses the table up.
  std::vector<mock::Series> release(const CounterDescriptions& descriptions) &&;

 private:
  struct History {
    std::vector<mock::HistoryPoint> points;
    std::uint64_t samples_per_point = 1;
  };
  /// A series apart from any directory.
  struct Detached {
    mock::Series names;
    SeriesState state;
    SeriesStart start;
    History history;
  };
  Detached detach(std::size_t position, const CounterDescriptions& descriptions);
  void share_history_among(std::size_t series);
  void add_point(std::uint32_t position, const mock::HistoryPoint& point);

  std::size_t wanted_points_;
  std::size_t history_budget_;
  std::size_t points_ = 0;
  std::vector<SeriesState> states_;
  std::vector<SeriesStart> starts_;  ///< For each state.
  std::vector<History> histories_;   ///< For each state, if any points are wanted.
  std::vector<Detached> replaced_;
};

}  // namespace gatord::model
