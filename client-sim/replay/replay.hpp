#pragma once

#include <memory>
#include <optional>

#include "client-sim/agent/agent_core.hpp"
#include "support/files/input_file.hpp"

namespace gatord::sim {

/// Sends a recording byte for byte, whatever the server selects. With a `speed`, packets keep the pace of their
/// timestamps, that many times faster. The file must outlive the agent.
std::unique_ptr<AgentCore> make_replay_agent(support::InputFile& recording, std::optional<double> speed);

/// Sends an annotating thread's recording, as fast as the server takes it.
std::unique_ptr<AgentCore> make_thread_replay(support::InputFile& recording);

}  // namespace gatord::sim
