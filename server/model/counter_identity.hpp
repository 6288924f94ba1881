#pragma once

// A counter is known by its names. Its UID is only where the directory in force has put it.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/directory_index.hpp"

namespace gatord::model {

/// A series of a source that numbers its counters itself, and may name any core.
struct CounterId {
  std::uint32_t id = 0;
  std::uint32_t core = 0;
};

/// Describes the counters of one directory.
class CounterDescriptions {
 public:
  explicit CounterDescriptions(std::shared_ptr<const protocol::Directory> directory);

  [[nodiscard]] const protocol::DirectoryIndex& directory() const { return directory_; }

  /// A series without samples, for a UID of the directory.
  [[nodiscard]] mock::Series of(protocol::Uid uid) const;
  [[nodiscard]] mock::Series of(CounterId counter) const;

 private:
  protocol::DirectoryIndex directory_;
  std::vector<std::string> qualifiers_;  ///< For each counter, or empty if all names differ.
  std::map<std::uint32_t, protocol::Uid> uids_by_id_;
};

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
  bool time_went_back = false;
  bool changed_meaning = false;     ///< A later directory gave it other units or another class.
  std::vector<std::size_t> series;  ///< Its places in `Agent::series`, for all cores.
};

void add_series(CounterFigures& figures, const mock::Series& series);

/// The counters of the directory in force by rising UID, and then those that only earlier directories had.
/// With `core`, the samples of that core alone.
std::vector<CounterFigures> counter_figures(const mock::Agent& agent, std::optional<std::uint32_t> core = {});

}  // namespace gatord::model
