#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/script/conditions/cache.hpp"
#include "server/script/conditions/counter_figures.hpp"
#include "server/script/name_index.hpp"

namespace gatord::script {

/// Finds the counters of one agent, which must outlive it.
class CounterIndex {
 public:
  struct Matches {
    Positions counters;
    NameIndex devices;  ///< The name of each one's device.
  };

  explicit CounterIndex(const mock::Agent& agent);

  [[nodiscard]] const Names& names() const { return names_.names(); }
  /// The counters that a pattern means: by their name, as "category/name", or as reports show them.
  std::shared_ptr<Matches> find(const std::string& pattern);

  /// Over all cores.
  [[nodiscard]] const CounterFigures& figures(std::size_t counter) const { return counters_[counter]; }
  CounterFigures figures_on_core(std::size_t counter, std::uint32_t core);

 private:
  Positions find_paths(const std::string& pattern);
  Positions find_label(const std::string& label);

  const mock::Agent& agent_;
  std::vector<CounterFigures> counters_;
  NameIndex names_;
  Cache<std::string, Matches> matches_;
  // These are made when they are first needed.
  std::optional<NameIndex> paths_;
  std::optional<NameIndex> labels_;
  std::vector<CounterFigures> without_samples_;
};

}  // namespace gatord::script
