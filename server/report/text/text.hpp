#pragma once

// Snapshots as text for a person.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/directory.hpp"
#include "server/report/run_facts.hpp"
#include "support/terminal/terminal.hpp"

namespace gatord::report {

using support::Terminal;

enum class DirectoryStyle : std::uint8_t { tables, gatordmock };

/// Which rows the tables of layers have.
struct LayerView {
  enum class Group : std::uint8_t { layer, kind, backend };
  enum class Order : std::uint8_t { time, execution };
  static constexpr std::array<std::string_view, 3> group_names{"layer", "kind", "backend"};
  static constexpr std::array<std::string_view, 2> order_names{"time", "execution"};

  std::size_t top = 0;  ///< 0 for those that matter.
  bool all = false;
  Group by = Group::layer;
  Order order = Order::time;
};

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
std::string unreached_text(const mock::Agent& agent, const Terminal& terminal);
std::string findings_text(const mock::Agent& agent, const Terminal& terminal);
std::string expectations_text(const std::vector<mock::Expectation>& expectations, const Terminal& terminal);

/// The heading, the directory and the summary.
std::string agent_text(const mock::Agent& agent, const Terminal& terminal,
                       DirectoryStyle style = DirectoryStyle::tables, const LayerView& view = {});

/// Each agent's findings and expectations, and the verdict.
std::string checked_text(const mock::Snapshot& judged, const Terminal& terminal);

/// PASSED or FAILED, and why.
std::string verdict_text(const mock::Snapshot& snapshot, const Terminal& terminal, const RunFacts& run = {});

}  // namespace gatord::report
