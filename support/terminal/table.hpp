#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "support/terminal/terminal.hpp"

namespace gatord::support {

/// A table that fits its terminal without cutting anything off. Cells may hold any bytes.
///
/// Where space is short, the columns move closer. Where that is not enough, they continue in a further block, which
/// repeats the columns that identify a row.
class Table {
 public:
  enum Kind : std::uint8_t {
    text,    ///< Wraps if it is very long.
    number,  ///< Aligned right.
    remark,  ///< Only as the last column: moves under its row when space is short.
  };
  struct Column {
    std::string title;
    Kind kind = text;
  };

  /// The first `key_columns` identify a row.
  explicit Table(std::vector<Column> columns, std::size_t key_columns = 1)
      : columns_(std::move(columns)), key_columns_(key_columns) {}

  void add(std::vector<std::string> cells);
  [[nodiscard]] bool empty() const { return rows_.empty(); }

  /// Columns with no content are left out.
  [[nodiscard]] std::string render(const Terminal& terminal) const;

 private:
  using Row = std::vector<std::string>;
  struct Layout {
    std::vector<std::size_t> widths;  ///< 0 for a column that is not shown.
    std::size_t gap = 2;

    [[nodiscard]] std::size_t total() const;
  };

  [[nodiscard]] Layout natural_layout(std::size_t available) const;
  [[nodiscard]] std::vector<Layout> split(const Layout& whole, std::size_t available) const;
  [[nodiscard]] std::string render_block(const Layout& layout, bool remarks_below, const Terminal& terminal) const;
  [[nodiscard]] std::string render_row(const Row& row, const Layout& layout) const;

  std::vector<Column> columns_;
  std::size_t key_columns_;
  std::vector<Row> rows_;
};

}  // namespace gatord::support
