#include "server/report/text/time_table.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "support/text/shortener.hpp"
#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::report {
namespace {

constexpr std::size_t usual_width = 100;
constexpr std::size_t short_names = 16;
constexpr std::size_t narrowest_names = 19;
/// With less room than this, a table does without p99, and then without p95.
constexpr std::size_t comfortable_names = 28;
constexpr std::size_t deepest_indent = 12;

}  // namespace

std::string more_text(std::size_t rows) { return fmt::format("{} more (see --all)", rows); }

TimeTable::TimeTable(std::vector<support::Table::Column> columns) : columns_(std::move(columns)) {
  for (const char* title : {"Min", "p50", "p95", "p99", "Max"}) columns_.push_back({title, support::Table::number});
}

void TimeTable::add(std::vector<std::string> cells, const mock::Timing& timing, std::size_t depth) {
  constexpr std::size_t spread_columns = 5;
  cells.resize(columns_.size() - spread_columns);
  cells.front() = support::printable(cells.front());
  const bool has_percentiles = timing.durations != nullptr;
  const bool has_extremes = has_percentiles || timing.max_ns > 0;
  cells.push_back(has_extremes ? support::format_ns(timing.min_ns) : "");
  for (const std::uint64_t ns : {timing.p50_ns, timing.p95_ns, timing.p99_ns})
    cells.push_back(has_percentiles ? support::format_ns(ns) : "");
  cells.push_back(has_extremes ? support::format_ns(timing.max_ns) : "");
  // Deep levels get one space each, and the deepest none, so that a name keeps some room.
  lines_.push_back({std::move(cells), std::min({2 * depth, depth + 4, deepest_indent})});
}

std::size_t TimeTable::room_for_names(const std::vector<Line>& lines, std::size_t width, std::size_t gap) const {
  std::size_t used = 2;
  for (std::size_t column = 1; column < columns_.size(); ++column) {
    std::size_t widest = 0;
    for (const Line& line : lines)
      widest = std::max(widest, support::display_width(support::printable(line.cells[column])));
    if (widest > 0) used += gap + std::max(widest, columns_[column].title.size());
  }
  return width - std::min(width, used);
}

std::string TimeTable::render(const support::Terminal& terminal, bool with_whole_names) const {
  std::vector<Line> lines = lines_;
  std::vector<std::string> names;
  std::size_t wanted = 0;
  for (const Line& line : lines) {
    names.push_back(line.cells.front());
    wanted = std::max(wanted, line.indent + support::display_width(line.cells.front()));
  }
  for (const std::string& name : neighbours_) names.push_back(support::printable(name));

  support::Terminal fitting = terminal;
  if (fitting.width == 0 && !with_whole_names) fitting.width = usual_width;
  const std::size_t width = std::max(fitting.width, usual_width);
  // Short names leave room for every column, if Table moves them closer.
  const bool keeps_columns = with_whole_names || (wanted <= short_names && wanted <= room_for_names(lines, width, 1));
  for (const std::size_t percentile : {columns_.size() - 2, columns_.size() - 3}) {
    if (keeps_columns || room_for_names(lines, width, 2) >= std::min(wanted, comfortable_names)) break;
    for (Line& line : lines) line.cells[percentile].clear();
  }
  // Table wraps a text that takes more than two fifths of the width.
  const std::size_t room =
      std::clamp(room_for_names(lines, width, 2), narrowest_names, std::min<std::size_t>(width / 5 * 2, 60));
  const support::Shortener shortener(std::move(names));
  support::Table table(columns_);
  for (Line& line : lines) {
    std::string& name = line.cells.front();
    if (!with_whole_names) name = shortener.shorten(name, room - line.indent);
    name.insert(0, line.indent, ' ');
    table.add(std::move(line.cells));
  }
  return table.render(fitting);
}

}  // namespace gatord::report
