#include "server/model/load_range.hpp"

#include <algorithm>

namespace gatord::model {
namespace {

void widen(LoadRange::Range& range, LoadRange::Range other) {
  range = {std::min(range.lowest, other.lowest), std::max(range.highest, other.highest)};
}

}  // namespace

void LoadRange::add(const Durations& load) {
  const double mean = static_cast<double>(load.total()) / static_cast<double>(load.count());
  widen(mean_, {mean, mean});
  for (std::size_t i = 0; i < kept_percents.size(); ++i) {
    const auto ns = static_cast<double>(load.percentile(kept_percents[i]));
    widen(percentiles_[i], {ns, ns});
  }
}

void LoadRange::merge(const LoadRange& other) {
  widen(mean_, other.mean_);
  for (std::size_t i = 0; i < kept_percents.size(); ++i) widen(percentiles_[i], other.percentiles_[i]);
}

LoadRange::Range LoadRange::percentile(double percent) const {
  const auto above = static_cast<std::size_t>(std::ranges::lower_bound(kept_percents, percent) - kept_percents.begin());
  const std::size_t below = kept_percents.at(above) == percent ? above : above - 1;
  return {percentiles_[below].lowest, percentiles_[above].highest};
}

}  // namespace gatord::model
