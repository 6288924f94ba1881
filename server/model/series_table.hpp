#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/directory_index.hpp"
#include "server/model/counter_identity.hpp"
#include "server/model/findings.hpp"

namespace gatord::model {

/// The figures of one UID.
struct SeriesState {
  mock::Series series;
  std::uint64_t samples_per_point = 1;
  std::uint64_t first_offset = 0;
  std::uint64_t first_timestamp_ns = 0;
  bool time_advanced = false;
};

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

/// Every series of an agent, across changes of its directory.
class SeriesTable {
 public:
  /// So that the sum of a batch cannot overflow.
  static constexpr std::uint64_t largest_batch = UINT32_MAX;

  /// A series keeps up to `history_points` for plotting; fewer if the agent's series would pass `history_budget`.
  SeriesTable(std::size_t history_points, std::size_t history_budget)
      : wanted_points_(history_points), history_budget_(history_budget) {}

  /// A series goes on if the directory still has its counter, under any UID. The others are kept apart, as replaced.
  void use_directory(const protocol::DirectoryIndex& directory, const CounterDescriptions& descriptions,
                     Findings& findings);

  /// The position of a UID's series, which is started if need be. It holds until the directory changes.
  std::uint32_t locate(protocol::Uid uid, const CounterDescriptions& descriptions, std::uint64_t timestamp_ns,
                       std::uint64_t offset);

  void add(std::uint32_t position, const Totals& totals, const Batch& batch);

  /// How many captures may be added at once without coarsening that series' history.
  [[nodiscard]] std::uint64_t batch_limit(std::uint32_t position) const {
    return points_ == 0 ? largest_batch : std::min(largest_batch, states_[position].samples_per_point);
  }

  [[nodiscard]] const std::vector<SeriesState>& states() const { return states_; }

  /// The raw total of the counters of that name, or 0.
  [[nodiscard]] std::uint64_t raw_sum(std::string_view category, std::string_view name) const;

  /// All series, by UID. This uses the table up.
  std::vector<mock::Series> release() &&;

 private:
  void add_to_history(SeriesState& state, const mock::HistoryPoint& point) const;

  std::size_t wanted_points_;
  std::size_t history_budget_;
  std::size_t points_ = 0;
  std::vector<SeriesState> states_;
  std::vector<std::pair<protocol::Uid, std::uint32_t>> positions_;  ///< Sorted.
  std::vector<SeriesState> replaced_;
};

}  // namespace gatord::model
