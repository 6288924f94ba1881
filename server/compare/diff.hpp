#pragma once

#include <cstddef>
#include <string>

#include "gatord/mock/snapshot.hpp"
#include "support/terminal/terminal.hpp"

namespace gatord::compare {

using support::Terminal;

/// In percent of the base, in either direction.
struct Tolerances {
  double counters = 0;
  double times = 0;
};

struct Difference {
  std::string text;
  std::size_t directory_changes = 0;
  std::size_t past_tolerance = 0;
  std::size_t backend_changes = 0;
  std::size_t structure_changes = 0;
  std::size_t failed_runs = 0;

  void add(const Difference& more);
  [[nodiscard]] bool passes() const;
  /// The verdict, with what counts against it.
  [[nodiscard]] std::string summary(Tolerances tolerances) const;
};

/// Compares two agents by the names of things, so that UIDs, GUIDs and the order of records do not matter.
Difference diff(const mock::Agent& base, const mock::Agent& fresh, Tolerances tolerances, const Terminal& terminal);

}  // namespace gatord::compare
