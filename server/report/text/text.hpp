#pragma once

// Snapshots as text for a person.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/directory.hpp"
#include "server/model/remarks.hpp"
#include "server/report/layer_rows.hpp"
#include "support/terminal/terminal.hpp"

namespace gatord::report {

using support::Terminal;

enum class DirectoryStyle : std::uint8_t { tables, gatordmock };

/// Who the agent is.
std::string heading_text(const mock::Agent& agent, const Terminal& terminal);

std::string directory_text(const mock::Agent& agent, const Terminal& terminal,
                           DirectoryStyle style = DirectoryStyle::tables);

/// GatordMock's layout, byte for byte.
std::string gatordmock_directory_text(const protocol::Directory& directory);

/// The newest value of each counter, in a few lines.
std::string latest_values_text(const mock::Agent& agent, const Terminal& terminal);

/// Counters, jobs, layers, findings and expectations.
std::string summary_text(const mock::Agent& agent, const Terminal& terminal, const LayerView& view = {});
std::string timeline_text(const mock::Agent& agent, const Terminal& terminal, const LayerView& view);
/// The tensors and multiply-adds of those rows that have any.
std::string shapes_text(const std::vector<Row>& rows, const Terminal& terminal, bool with_whole_names);
std::string spans_text(const mock::Agent& agent, const Terminal& terminal, const LayerView& view);
/// Spans, markers and images.
std::string annotations_text(const mock::Agent& agent, const Terminal& terminal, const LayerView& view);
std::string open_lines_text(const mock::Agent& agent, const Terminal& terminal);
std::string findings_text(const mock::Agent& agent, const Terminal& terminal);
std::string expectations_text(const std::vector<mock::Expectation>& expectations, const Terminal& terminal,
                              std::string_view title = "Expectations");

/// The heading, the directory and the summary.
std::string agent_text(const mock::Agent& agent, const Terminal& terminal,
                       DirectoryStyle style = DirectoryStyle::tables, const LayerView& view = {});

/// Each agent's findings and expectations, and the verdict.
std::string checked_text(const mock::Snapshot& judged, const Terminal& terminal);

/// What the preload library did, and what profiling cost the application if that was noticeable.
std::string preload_text(const model::PreloadFigures& figures, const mock::Snapshot& snapshot,
                         const Terminal& terminal);

enum class FailedLines : bool { listed, shown_before };
/// PASSED, FAILED or PENDING, and why.
std::string verdict_text(const mock::Snapshot& snapshot, const Terminal& terminal,
                         FailedLines lines = FailedLines::listed, const model::Remarks& remarks = {});

/// All that `run` prints at its end: each agent's summary, and the verdict.
std::string run_text(const mock::Snapshot& snapshot, const model::Remarks& remarks, const Terminal& terminal,
                     const LayerView& view);

}  // namespace gatord::report
