#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "gatord/mock/snapshot.hpp"

namespace gatord::report {

inline constexpr std::size_t max_metric_series = 10000;

/// Prometheus's text format. Connected agents come first, then the newest, until `max_series` of theirs are written.
std::string metrics_text(const mock::Snapshot& snapshot, std::size_t max_series = max_metric_series);

/// One metric without labels.
std::string metric_text(std::string_view name, std::string_view type, std::string_view help, double value);

}  // namespace gatord::report
