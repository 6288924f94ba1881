#pragma once

#include <vector>

#include "protocol/support/terminal.hpp"

namespace gatord::support {

/// A table that fits its terminal without cutting anything off. Cells may hold any bytes.
class Table {
 public:
  enum Kind : std::uint8_t {
    text,    ///< Wraps when space is short.
    number,  ///< Aligned right, and never broken.
    remark,  ///< Only as the last column: moves under its row when space is short.
  };
  struct Column {
    std::string title;
    Kind kind = text;
  };

  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  void add(std::vector<std::string> cells);
  [[nodiscard]] bool empty() const { return rows_.empty(); }

  /// Columns with no content are left out.
  [[nodiscard]] std::string render(const Terminal& terminal) const;

 private:
  using Row = std::vector<std::string>;
  using Widths = std::vector<std::size_t>;

  [[nodiscard]] Widths natural_widths() const;
  bool shrink(Widths& widths, std::size_t available) const;
  [[nodiscard]] std::string render_row(const Row& row, const Widths& widths) const;
  [[nodiscard]] std::string render_as_list(const Terminal& terminal) const;

  std::vector<Column> columns_;
  std::vector<Row> rows_;
};

}  // namespace gatord::support
