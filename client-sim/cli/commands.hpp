#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "client-sim/agent/agent_core.hpp"
#include "client-sim/agent/run_agents.hpp"
#include "client-sim/formats/formats.hpp"
#include "gatord/protocol/annotate/messages.hpp"
#include "support/options/command_line.hpp"
#include "support/sockets/address.hpp"

namespace gatord::sim {

namespace takes = support::takes;
using support::Subcommand;

Subcommand play_command();
Subcommand replay_command();
Subcommand bridge_command();
Subcommand trace_command(const TraceFormat& format);

support::Option connect_option(std::string& address);

/// The address of --connect, or else of GATORD_ADDRESS. Throws if there is neither.
sockets::Address server_address(const std::string& given);

/// Where annotations go.
struct AnnotationTarget {
  std::string name = protocol::annotate::data_socket;
  bool tcp = false;

  void add_options(std::vector<support::Option>& options);
  [[nodiscard]] sockets::Address address() const;
};

int connect_agents(const sockets::Address& address, std::size_t count,
                   const std::function<std::unique_ptr<AgentCore>(std::size_t)>& make_agent);
/// Runs the agents, prints their failures, and gives the exit status.
int connect_agents(const std::string& address, std::size_t count,
                   const std::function<std::unique_ptr<AgentCore>(std::size_t)>& make_agent);

}  // namespace gatord::sim
