#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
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

/// The figures of one UID. Its names stay in the directory until a snapshot needs them.
/// The struct fills one cache line, since each sample of a changing list goes to another series.
struct alignas(64) SeriesState {
  static constexpr std::uint64_t largest_offset = (std::uint64_t{1} << 47) - 1;

  std::uint64_t last_capture = 0;
  std::uint64_t last_timestamp_ns = 0;
  std::uint64_t samples = 0;
  std::uint64_t sum = 0;
  std::uint32_t max = 0;
  std::uint32_t min = UINT32_MAX;
  std::uint32_t last = 0;
  std::uint32_t first = 0;
  std::uint64_t first_timestamp_ns = 0;
  bool timestamp_changed : 1 = false;  ///< A timestamp has differed from the first.
  std::uint64_t first_offset : 47 = 0;
  protocol::Uid uid = 0;

  void add(const Totals& totals, const Batch& batch) {
    samples += batch.captures;
    sum += totals.sum;
    if (is_rare(sum < totals.sum)) sum = UINT64_MAX;
    last_capture = batch.last_capture;
    last_timestamp_ns = batch.last_timestamp_ns;
    if (is_rare(!timestamp_changed))
      timestamp_changed = batch.timestamp_changes != 0 || batch.last_timestamp_ns != first_timestamp_ns;
    if (is_rare(totals.min < min)) min = totals.min;
    // A new maximum is not rare: many counters only rise.
    max = std::max(max, totals.max);
    last = totals.last;
  }
};
static_assert(sizeof(SeriesState) == 64);

/// Every series of an agent, across changes of its directory.
class SeriesTable {
 public:
  /// So that the sum of a batch cannot overflow.
  static constexpr std::uint64_t largest_batch = UINT32_MAX;

  /// A series keeps up to `history_points` for plotting; fewer if the agent's series would pass `history_budget`.
  SeriesTable(std::size_t history_points, std::size_t history_budget)
      : wanted_points_(history_points), history_budget_(history_budget) {}

  /// A series goes on if the directory still has its counter, under any UID. The others are kept apart, as replaced.
  /// `before` is null for the first directory.
  void use_directory(const CounterDescriptions* before, const CounterDescriptions& now, Findings& findings);

  /// For a UID that has no series. Gives its position, which holds until the directory changes.
  std::uint32_t start(protocol::Sample first, std::uint64_t timestamp_ns, std::uint64_t offset);

  /// Samples and batches come in the order of the stream.
  void add(std::uint32_t position, const Totals& totals, const Batch& batch) { states_[position].add(totals, batch); }
  /// To go with each `add`, if there is a history.
  void add_to_history(std::uint32_t position, const Totals& totals, const Batch& batch);
  [[nodiscard]] bool has_history() const { return points_ > 0; }

  /// How many captures may be added at once, with the same history as if they came one by one.
  [[nodiscard]] std::uint64_t batch_limit(std::uint32_t position) const;

  [[nodiscard]] const std::vector<SeriesState>& states() const { return states_; }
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
    History history;
  };
  Detached detach(std::size_t position, const CounterDescriptions& descriptions);

  std::size_t wanted_points_;
  std::size_t history_budget_;
  std::size_t points_ = 0;
  std::vector<SeriesState> states_;
  std::vector<History> histories_;  ///< For each state, if any points are wanted.
  std::vector<Detached> replaced_;
};

}  // namespace gatord::model
