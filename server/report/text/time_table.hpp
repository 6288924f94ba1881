#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "support/terminal/table.hpp"

namespace gatord::report {

/// The first cell of the row for those that are left out.
std::string more_text(std::size_t rows);

/// A table whose rows begin with a name and end with the spread of some times. Names get the room that is left.
class TimeTable {
 public:
  /// The columns before the spread.
  explicit TimeTable(std::vector<support::Table::Column> columns);

  /// A sum of several timings has no percentiles. `depth` indents the name.
  void add(std::vector<std::string> cells, const mock::Timing& timing, std::size_t depth = 0);
  /// A name without a row, from which the others must be told apart as well.
  void add_neighbour(const std::string& name) { neighbours_.push_back(name); }

  [[nodiscard]] std::string render(const support::Terminal& terminal, bool with_whole_names) const;

 private:
  struct Line {
    std::vector<std::string> cells;
    std::size_t indent;
  };
  [[nodiscard]] std::size_t room_for_names(const std::vector<Line>& lines, std::size_t width, std::size_t gap) const;

  std::vector<support::Table::Column> columns_;
  std::vector<Line> lines_;
  std::vector<std::string> neighbours_;
};

}  // namespace gatord::report
