#include "protocol/support/table.hpp"

#include <algorithm>

#include "protocol/support/text.hpp"

namespace gatord::support {
namespace {

constexpr std::size_t gap = 2;
constexpr std::size_t narrowest_text = 12;
/// One very long cell must not pad every row of the table.
constexpr std::size_t widest_text = 100;

std::size_t total_of(const std::vector<std::size_t>& widths) {
  std::size_t total = 0;
  for (const std::size_t width : widths) total += width == 0 ? 0 : gap + width;
  return total;
}

}  // namespace

void Table::add(std::vector<std::string> cells) {
  cells.resize(columns_.size());
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::render(const Terminal& terminal) const {
  Widths widths = natural_widths();
  const std::size_t available = terminal.width == 0 ? SIZE_MAX : terminal.width;
  const bool remark_below = columns_.back().kind == remark && total_of(widths) > available;
  if (remark_below) widths.back() = 0;
  if (!shrink(widths, available)) return render_as_list(terminal);

  Row titles;
  for (const Column& column : columns_) titles.push_back(column.title);
  std::string head = render_row(titles, widths);
  head.pop_back();
  std::string out = terminal.paint(Ink::dim, head) + '\n';
  for (const Row& row : rows_) {
    out += render_row(row, widths);
    if (remark_below && !row.back().empty()) out += terminal.paragraph(row.back(), 3 * gap, Ink::dim);
  }
  return out;
}

Table::Widths Table::natural_widths() const {
  Widths widths(columns_.size());
  for (std::size_t i = 0; i < widths.size(); ++i) {
    for (const Row& row : rows_) widths[i] = std::max(widths[i], display_width(row[i]));
    if (widths[i] > 0) widths[i] = std::min(std::max(widths[i], columns_[i].title.size()), widest_text);
  }
  return widths;
}

bool Table::shrink(Widths& widths, std::size_t available) const {
  while (total_of(widths) > available) {
    std::size_t* widest = nullptr;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (columns_[i].kind != number && widths[i] > (widest != nullptr ? *widest : narrowest_text)) widest = &widths[i];
    }
    if (widest == nullptr) return false;
    --*widest;
  }
  return true;
}

std::string Table::render_row(const Row& row, const Widths& widths) const {
  std::vector<std::vector<std::string_view>> cells(row.size());
  std::size_t height = 1;
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (widths[i] > 0) cells[i] = wrap(row[i], widths[i]);
    height = std::max(height, cells[i].size());
  }
  std::string out;
  for (std::size_t line = 0; line < height; ++line) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string_view part = line < cells[i].size() ? cells[i][line] : "";
      const std::size_t padding = widths[i] - std::min(widths[i], display_width(part));
      const bool right = columns_[i].kind == number;
      out.append(gap + (right ? padding : 0), ' ').append(part).append(right ? 0 : padding, ' ');
    }
    out.erase(out.find_last_not_of(' ') + 1).push_back('\n');
  }
  return out;
}

std::string Table::render_as_list(const Terminal& terminal) const {
  const auto is_text = [](const Column& column) { return column.kind == text; };
  const auto heading = static_cast<std::size_t>(std::ranges::find_if(columns_, is_text) - columns_.begin());
  std::string out;
  for (const Row& row : rows_) {
    std::string rest;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (i == heading || row[i].empty()) continue;
      rest.append(rest.empty() ? "" : ", ").append(columns_[i].title).append(": ").append(row[i]);
    }
    if (heading < row.size()) out += terminal.paragraph(row[heading], gap);
    out += terminal.paragraph(rest, 2 * gap);
  }
  return out;
}

}  // namespace gatord::support
