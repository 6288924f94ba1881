#pragma once

// The figures of two sets of runs, side by side.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/compare/samples.hpp"
#include "server/compare/structure.hpp"

namespace gatord::compare {

/// Fewer samples than this say little about their noise.
inline constexpr std::size_t enough_samples = 5;

/// The worst comes first.
enum class Verdict : std::uint8_t {
  slower,
  too_few,
  too_noisy,
  no_reference,
  tolerated,
  faster,
  unchanged,
  too_small,
  ignored
};

inline bool is_undecided(Verdict verdict) { return verdict > Verdict::slower && verdict < Verdict::tolerated; }

struct Comparison {
  Verdict verdict = Verdict::too_few;
  double base = 0;
  double fresh = 0;
  std::size_t samples = 0;                              ///< Of the side that has fewer.
  std::string_view measure{};                           ///< "mean", "median", "min" or "p90".
  bool is_of_tail = false;                              ///< The usual time is better than this.
  std::optional<std::pair<double, double>> interval{};  ///< As factors: 1.25 is 25% slower.
};

struct Sides {
  Runs runs;  ///< The base's, and then the new ones.
  std::size_t base_count = 0;
  bool is_paired = false;            ///< Each base run was measured together with the new run at its place.
  std::vector<std::string> ignored;  ///< Globs for the names of rows.
};

using Side = std::vector<Series>;  ///< By run. One is empty if the figure is not known.

struct Row {
  std::string name;
  std::string backend{};
  std::string unit = "ns";
  std::string pool{};  ///< It is weighed against the rows of the same pool.
  Side base{};
  Side fresh{};
  double share = 0;
  std::optional<Verdict> exemption{};  ///< Why it is not judged.
  Comparison result{};
  bool is_sum = false;  ///< Its values serve the comparison, and are no times that were measured.

  /// Without the error that logarithms leave.
  [[nodiscard]] double rounded(double figure) const {
    return unit == "ns" ? std::round(figure) : std::round(figure * 1e6) / 1e6;
  }
};

/// A network's layers, the spans, the intervals, the costs, or without rows a span that holds others.
struct Group {
  std::string title;
  std::string noun;
  std::vector<Row> rows{};
  std::optional<Row> overall{};  ///< Only the costs have none.
};

/// Of the series in each run, which may be null.
Row row_of(std::string name, const std::vector<const Series*>& series, const Sides& sides, bool are_spans = false);
/// Sets the shares, and what is too small. Rows that overlap cannot take more than the time that has elapsed.
void weigh(std::vector<Row>& rows, double elapsed_ns = 1e300);
/// The time of all rows in a run, or in one of the first run's `inferences`. If runs `may_differ` in length, each is
/// scaled to that first one.
Row sum_of(const std::vector<Row>& rows, bool may_differ, std::uint64_t inferences = 1);

/// `structures` compares the first run with each.
std::vector<Group> network_groups(const Sides& sides, const std::vector<Structure>& structures);
/// Adds what changed other than the times.
std::vector<Group> span_groups(const Sides& sides, std::vector<Change>& changes);
/// Loading, memory and counters.
Group cost_group(const Sides& sides);

}  // namespace gatord::compare
