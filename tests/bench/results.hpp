#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/terminal/table.hpp"
#include "tests/bench/process.hpp"

namespace gatord::bench {

/// The rounds of one receiver in one case.
struct Rounds {
  std::string receiver;
  std::vector<Cost> costs;
  std::uint64_t bytes = 0;  ///< In each round. Without them, the table shows times and not speeds.
  std::uint64_t items = 0;
  double peak_mib = 0;
};

/// A table in which each figure is the median of the rounds, with the lowest and the highest round.
class Results {
 public:
  /// `baseline` names what the shares are of. With `in_bytes`, the table shows speeds.
  Results(std::string title, const std::string& baseline, bool in_bytes);

  /// Adds a row. A share is taken in each round by itself. `baseline` and `other_program` may be null.
  void add(const std::string& name, const Rounds& rounds, const Rounds* baseline, const Rounds* other_program);

  /// Prints nothing if there are no rows.
  void print() const;

 private:
  std::string title_;
  support::Table table_;
};

}  // namespace gatord::bench
