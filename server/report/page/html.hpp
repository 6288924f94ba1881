#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "gatord/mock/snapshot.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::report {

/// For each series of an exported page.
inline constexpr std::size_t exported_history_points = 1000;

/// One file that works offline.
void write_page(const mock::Snapshot& snapshot, const support::Sink& sink);

/// The same page without data, which then asks the server that it came from.
std::string live_page();

/// One file that works offline. `data` is what compare::gate_page_data gives.
void write_comparison_page(std::string_view data, const support::Sink& sink);

}  // namespace gatord::report
