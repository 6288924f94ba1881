#include "support/terminal/table.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "support/text/text.hpp"

namespace gatord::support {
namespace {

constexpr std::size_t indent = 2;
/// One very long cell must not pad every row of the table.
constexpr std::size_t widest_text = 100;

}  // namespace

std::size_t Table::Layout::total() const {
  std::size_t sum = indent;
  for (const std::size_t width : widths) sum += width == 0 ? 0 : width + gap;
  return sum - gap;
}

void Table::add(std::vector<std::string> cells) {
  cells.resize(columns_.size());
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::render(const Terminal& terminal) const {
  const std::size_t available = terminal.width == 0 ? SIZE_MAX : terminal.width;
  Layout whole = natural_layout(available);
  const bool remarks_below = columns_.back().kind == remark && whole.total() > available;
  if (remarks_below) whole.widths.back() = 0;
  if (const Layout tight{whole.widths, 1}; whole.total() > available && tight.total() <= available) whole = tight;

  std::string out;
  for (const Layout& block : split(whole, available)) {
    out += out.empty() ? render_block(block, remarks_below, terminal) : '\n' + render_block(block, false, terminal);
  }
  return out;
}

Table::Layout Table::natural_layout(std::size_t available) const {
  Layout layout{std::vector<std::size_t>(columns_.size())};
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    std::size_t width = 0;
    for (const Row& row : rows_) width = std::max(width, display_width(row[i]));
    if (width > 0) width = std::max(width, columns_[i].title.size());
    layout.widths[i] = std::min(
        width, columns_[i].kind == text ? std::clamp<std::size_t>(available / 5 * 2, 4, widest_text) : widest_text);
  }
  return layout;
}

std::vector<Table::Layout> Table::split(const Layout& whole, std::size_t available) const {
  Layout keys = whole;
  std::fill(keys.widths.begin() + static_cast<std::ptrdiff_t>(key_columns_), keys.widths.end(), 0);
  std::vector<Layout> blocks{keys};
  for (std::size_t i = key_columns_; i < whole.widths.size(); ++i) {
    if (whole.widths[i] == 0) continue;
    const bool has_values = blocks.back().total() > keys.total();
    if (has_values && blocks.back().total() + whole.gap + whole.widths[i] > available) blocks.push_back(keys);
    const std::size_t used = blocks.back().total() + whole.gap;
    blocks.back().widths[i] = std::min(whole.widths[i], std::max(available, used + 4) - used);
  }
  return blocks;
}

std::string Table::render_block(const Layout& layout, bool remarks_below, const Terminal& terminal) const {
  Row titles;
  for (const Column& column : columns_) titles.push_back(column.title);
  std::string head = render_row(titles, layout);
  head.pop_back();
  std::string out = terminal.paint(Ink::dim, head) + '\n';
  for (const Row& row : rows_) {
    out += render_row(row, layout);
    if (remarks_below && !row.back().empty()) out += terminal.paragraph(row.back(), 4 * indent + 1, Ink::dim);
  }
  return out;
}

std::string Table::render_row(const Row& row, const Layout& layout) const {
  std::vector<std::vector<std::string_view>> cells(row.size());
  std::size_t height = 1;
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (layout.widths[i] > 0) cells[i] = wrap(row[i], layout.widths[i]);
    height = std::max(height, cells[i].size());
  }
  std::string out;
  for (std::size_t line = 0; line < height; ++line) {
    out.append(indent, ' ');
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (layout.widths[i] == 0) continue;
      const std::string_view part = line < cells[i].size() ? cells[i][line] : "";
      const std::size_t padding = layout.widths[i] - std::min(layout.widths[i], display_width(part));
      const bool right = columns_[i].kind == number;
      out.append(right ? padding : 0, ' ').append(part).append((right ? 0 : padding) + layout.gap, ' ');
    }
    out.erase(out.find_last_not_of(' ') + 1).push_back('\n');
  }
  return out;
}

}  // namespace gatord::support
