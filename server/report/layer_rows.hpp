#pragma once

// The rows of the tables of layers and spans, which the console and the page share.

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "gatord/mock/snapshot.hpp"

namespace gatord::report {

/// Which rows the tables of layers have.
struct LayerView {
  enum class Group : std::uint8_t { layer, kind, backend };
  enum class Order : std::uint8_t { time, execution };
  static constexpr std::array<std::string_view, 3> group_names{"layer", "kind", "backend"};
  static constexpr std::array<std::string_view, 2> order_names{"time", "execution"};

  std::size_t top = 0;  ///< 0 for those that matter.
  bool all = false;
  Group by = Group::layer;
  Order order = Order::time;

  bool operator==(const LayerView&) const = default;
};

/// A layer or a span, or several that are summed.
struct Row {
  std::string name;
  std::string backend;
  mock::Timing timing;
  double share = 0;
  std::uint32_t position = 0;
  std::size_t members = 1;
};

/// For each network's number, slowest first.
std::map<std::uint32_t, std::vector<Row>> layer_rows(const mock::Timeline& timeline, LayerView::Group by);
/// Slowest first.
std::vector<Row> span_rows(const mock::Timeline& timeline);

/// A short table is shown whole, and a long one ends where little time is left.
std::size_t rows_that_matter(const std::vector<Row>& rows);
/// The sum of the rows from `first` on.
Row sum_from(const std::vector<Row>& rows, std::size_t first);

}  // namespace gatord::report
