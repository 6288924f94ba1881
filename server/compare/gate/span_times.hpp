#pragma once

#include <set>
#include <string>
#include <vector>

#include "server/compare/gate/run.hpp"
#include "server/compare/gate/slowdown.hpp"

namespace gatord::compare {

/// The spans of two sets of runs, laid out for the statistics.
struct SpanTimes {
  /// The whole times of a span that holds others, as one item.
  struct Outer {
    std::string name;
    Side base{};
    Side fresh{};
  };

  std::set<std::string> changes;  ///< Numbered steps that were gained or lost.
  std::vector<std::string> names;
  Side base;  ///< These two have an item for each name.
  Side fresh;
  Side base_sum;  ///< These two have one item: all spans, each as often as in the first golden run.
  Side fresh_sum;
  std::vector<Outer> outer;
};

SpanTimes span_times_of(const Runs& base, const Runs& fresh);

}  // namespace gatord::compare
