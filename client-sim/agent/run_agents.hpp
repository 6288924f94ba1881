#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "client-sim/agent/agent_core.hpp"
#include "support/sockets/address.hpp"

namespace gatord::sim {

/// Gives each agent a connection, and runs them all on this thread until their streams are complete and the server has
/// read them. SIGINT and SIGTERM end each stream at a whole packet.
/// Gives a reason for each agent that did not finish. Throws if it cannot connect.
std::vector<std::string> run_agents(const sockets::Address& server, std::size_t count,
                                    const std::function<std::unique_ptr<AgentCore>(std::size_t)>& make_agent);

}  // namespace gatord::sim
