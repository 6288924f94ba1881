#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "gatord/mock/snapshot.hpp"
#include "server/control/client.hpp"
#include "support/terminal/terminal.hpp"

namespace gatord::control {

/// The server and its agents, with rates between two looks. At most `most_agents` rows, connected agents first.
std::string status_text(const Client::Status& before, const Client::Status& now, const support::Terminal& terminal,
                        std::size_t most_agents);

/// Keeps a table of agents and counters current until it is interrupted, or the server stops.
void watch(const Client& client, std::optional<mock::AgentId> agent);

}  // namespace gatord::control
