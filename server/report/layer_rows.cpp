#include "server/report/layer_rows.hpp"

#include <algorithm>
#include <utility>

#include "support/text/text.hpp"

namespace gatord::report {
namespace {

/// "Conv2D:0:2" is a Conv2D, "Conv2D:0:2:RELU" a RELU, "Constant:model/w" a Constant and "block1/conv_3" a conv.
std::string kind_of(std::string_view name) {
  const std::vector<std::string_view> parts = support::split(name, ':');
  const bool fused = parts.size() > 3 && support::parse_integer<unsigned>(parts[2]);
  const std::string_view kind = support::split(fused ? parts.back() : parts.front(), '/').back();
  const std::size_t end = fused ? kind.size() : kind.find_last_not_of("0123456789_-.# ") + 1;
  return std::string(end == 0 ? name : kind.substr(0, end));
}

void add_to(Row& sum, const Row& row) {
  if (row.timing.count > 0 && row.has_times) {
    sum.timing.min_ns = sum.timing.count == 0 ? row.timing.min_ns : std::min(sum.timing.min_ns, row.timing.min_ns);
    sum.timing.max_ns = std::max(sum.timing.max_ns, row.timing.max_ns);
  }
  sum.has_times = sum.has_times && row.has_times;
  sum.timing.count += row.timing.count;
  if (__builtin_add_overflow(sum.timing.total_ns, row.timing.total_ns, &sum.timing.total_ns))
    sum.timing.total_ns = UINT64_MAX;
  sum.share += row.share;
  sum.members += row.members;
  sum.position = std::min(sum.position, row.position);
  if (sum.backend != row.backend) sum.backend.clear();
}

std::vector<Row> grouped(const std::vector<Row>& layers, LayerView::Group by) {
  std::map<std::string, Row> groups;
  for (Row row : layers) {
    const auto& details = std::exchange(row.layer, nullptr)->details;
    if (by == LayerView::Group::kind)
      row.name = details ? details->kind : kind_of(row.name);
    else
      row.name = row.backend.empty() ? "(none)" : std::exchange(row.backend, {});
    row.timing = {.count = row.timing.count,
                  .total_ns = row.timing.total_ns,
                  .min_ns = row.timing.min_ns,
                  .max_ns = row.timing.max_ns};
    if (const auto [group, is_new] = groups.try_emplace(row.name, row); !is_new) add_to(group->second, row);
  }
  std::vector<Row> rows;
  rows.reserve(groups.size());
  for (auto& [name, row] : groups) rows.push_back(std::move(row));
  return rows;
}

void sort_by_time(std::vector<Row>& rows) {
  std::ranges::stable_sort(rows, std::greater(), [](const Row& row) { return row.timing.total_ns; });
}

}  // namespace

std::map<std::uint32_t, std::vector<Row>> layer_rows(const mock::Timeline& timeline, LayerView::Group by) {
  std::map<std::uint32_t, std::vector<Row>> networks;
  if (by == LayerView::Group::kernel) {
    for (const mock::Kernel& kernel : timeline.kernels) {
      std::vector<Row>& rows = networks[kernel.network];
      rows.push_back(
          {kernel.name, kernel.backend, kernel.executions, kernel.share, static_cast<std::uint32_t>(rows.size() + 1)});
    }
  } else {
    for (const mock::Layer& layer : timeline.layers) {
      const bool has_times = layer.executions.count == 0 || layer.executions.durations != nullptr;
      networks[layer.network].push_back(
          {layer.name, layer.backends_text(), layer.executions, layer.share, layer.position, 1, has_times});
      networks[layer.network].back().layer = &layer;
    }
  }
  for (auto& [network, rows] : networks) {
    if (LayerView::sums_layers(by)) rows = grouped(rows, by);
    sort_by_time(rows);
  }
  return networks;
}

std::size_t rows_that_matter(const std::vector<Row>& rows) {
  constexpr std::size_t whole_up_to = 25;
  constexpr std::size_t fewest = 10;
  if (rows.size() <= whole_up_to) return rows.size();
  std::size_t count = 0;
  for (double share = 0; count < whole_up_to && (count < fewest || share < 0.99); ++count) share += rows[count].share;
  return count;
}

std::size_t rows_shown(const std::vector<Row>& rows, const LayerView& view) {
  if (view.all) return rows.size();
  return view.top > 0 ? std::min(view.top, rows.size()) : rows_that_matter(rows);
}

Row sum_from(const std::vector<Row>& rows, std::size_t first) {
  Row sum{.members = 0};
  for (std::size_t i = first; i < rows.size(); ++i) add_to(sum, rows[i]);
  return sum;
}

}  // namespace gatord::report
