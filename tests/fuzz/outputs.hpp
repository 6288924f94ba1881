#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "server/report/export/exporter.hpp"
#include "server/report/machine/json.hpp"
#include "server/report/text/text.hpp"
#include "support/text/text.hpp"
#include "tests/fuzz/target.hpp"

namespace gatord::fuzz {

/// Its text and its JSON. `choice` picks the width and the grouping.
inline std::string reports_of(mock::Agent agent, std::size_t choice) {
  const report::LayerView view{
      .by = static_cast<report::LayerView::Group>(choice % report::LayerView::group_names.size())};
  std::string text = report::agent_text(agent, {.width = choice % 200}, {}, view);
  require(support::printable(text, "\n") == text, "text has no control characters");
  report::write_report({.agents = {std::make_shared<const mock::Agent>(std::move(agent))}},
                       [&](std::string_view part) { text += part; });
  return text;
}

/// Its output is thrown away.
inline std::unique_ptr<report::Exporter> some_exporter(std::size_t choice) {
  const support::Sink discard = [](std::string_view /*text*/) {};
  if (choice % 4 == 0) return report::make_sample_csv_exporter(discard);
  if (choice % 4 == 1) return report::make_span_csv_exporter(discard);
  if (choice % 4 == 2) return report::make_perfetto_exporter(discard);
  return report::make_apc_exporter(
      std::filesystem::temp_directory_path(), [](const auto& /*file*/, auto /*part*/) {}, [] { return false; });
}

}  // namespace gatord::fuzz
