#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"

namespace gatord::script {

/// A counter's samples over the whole stream, from all its series.
struct CounterFigures {
  mock::Series names;
  std::uint32_t cores = 0;
  std::uint64_t samples = 0;
  long double total = 0;
  long double min = 0;
  long double max = 0;
  long double last = 0;
  /// From the first sample of each series to its last.
  struct Stretch {
    std::uint64_t gaps = 0;  ///< Between samples.
    long double ns = 0;
    long double change = 0;  ///< The first sample of a delta covers an unknown time, so it is left out.
  };
  std::map<std::uint32_t, Stretch> stretch_by_core;
  std::string unselected;  ///< Why it has no samples, if its set's limit is the reason.
  bool time_went_back = false;
  std::vector<std::size_t> series;  ///< Its places in `Agent::series`, for all cores.
};

void add_series(CounterFigures& figures, const mock::Series& series);

/// The counters of the directory in force by rising UID, and then those that only earlier directories had.
/// With `core`, the samples of that core alone.
std::vector<CounterFigures> counter_figures(const mock::Agent& agent, std::optional<std::uint32_t> core = {});

}  // namespace gatord::script
