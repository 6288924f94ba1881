#pragma once

// The rows of the tables of layers and spans, which the console and the page share.

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gatord/mock/snapshot.hpp"

namespace gatord::report {

/// Which rows the tables of layers and spans have.
struct LayerView {
  enum class Group : std::uint8_t { layer, kind, backend, kernel, channel, track, thread };
  enum class Order : std::uint8_t { time, execution };
  static constexpr std::array<std::string_view, 7> group_names{"layer",   "kind",  "backend", "kernel",
                                                               "channel", "track", "thread"};
  static constexpr std::size_t groups_of_layers = 4;  ///< The others are for spans.
  static constexpr std::array<std::string_view, 2> order_names{"time", "execution"};

  std::size_t top = 0;  ///< 0 for those that matter.
  bool all = false;
  Group by = Group::layer;
  Order order = Order::time;

  static bool sums_layers(Group group) { return group == Group::kind || group == Group::backend; }
  [[nodiscard]] bool groups_spans() const { return static_cast<std::size_t>(by) >= groups_of_layers; }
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
  bool has_times = true;
  // These two are for a tree of spans.
  std::size_t depth = 0;
  std::optional<std::uint64_t> own_ns{};
  const mock::Layer* layer = nullptr;  ///< If it is a single one.
};

/// For each network's number, slowest first.
std::map<std::uint32_t, std::vector<Row>> layer_rows(const mock::Timeline& timeline, LayerView::Group by);

/// A short table is shown whole, and a long one ends where little time is left.
std::size_t rows_that_matter(const std::vector<Row>& rows);
/// For rows with the slowest first.
std::size_t rows_shown(const std::vector<Row>& rows, const LayerView& view);
/// The sum of the rows from `first` on.
Row sum_from(const std::vector<Row>& rows, std::size_t first);

}  // namespace gatord::report
