#pragma once

#include "server/control/client.hpp"
#include "support/terminal/terminal.hpp"

namespace gatord::cli {

/// The server and its agents, with rates between two looks. At most `most_agents` rows, connected agents first.
std::string status_text(const Remote::Status& before, const Remote::Status& now, const support::Terminal& terminal,
                        std::size_t most_agents);

/// Keeps a table of agents and counters current until it is interrupted, or the server stops.
void watch(const Remote& remote, std::optional<mock::AgentId> agent);

}  // namespace gatord::cli
