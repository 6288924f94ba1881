#include <map>

#include <fmt/format.h>

#include "client-sim/cli/commands.hpp"
#include "support/error.hpp"

namespace gatord::sim {

support::Option connect_option(std::string& address) {
  return {"--connect", takes::text("ADDR"), "The server: HOST:PORT, @NAME or unix:PATH (or set GATORD_ADDRESS)",
          support::store(address)};
}

sockets::Address server_address(const std::string& given) {
  const std::string address = given.empty() ? support::environment("GATORD_ADDRESS") : given;
  if (address.empty()) throw support::Error("name the server with --connect ADDR, or in GATORD_ADDRESS");
  return sockets::Address(address);
}

void AnnotationTarget::add_options(std::vector<support::Option>& options) {
  options.push_back(
      {"--annotations-tcp", takes::nothing, "Send annotations to their loopback port", support::store(tcp)});
  options.push_back({"--annotations-name", takes::text("NAME"), "Send annotations to a socket of another name",
                     support::store(name)});
}

sockets::Address AnnotationTarget::address() const {
  return tcp ? sockets::Address(protocol::annotate::data_port) : sockets::Address::unpadded(name);
}

int connect_agents(const std::string& address, std::size_t count,
                   const std::function<std::unique_ptr<AgentCore>(std::size_t)>& make_agent) {
  return connect_agents(server_address(address), count, make_agent);
}

int connect_agents(const sockets::Address& address, std::size_t count,
                   const std::function<std::unique_ptr<AgentCore>(std::size_t)>& make_agent) {
  std::map<std::string, std::size_t> failures;
  for (const std::string& failure : run_agents(address, count, make_agent)) ++failures[failure];
  for (const auto& [failure, agents] : failures)
    support::complain(count == 1 ? failure : fmt::format("{} of {} agents: {}", agents, count, failure));
  return failures.empty() ? support::exit_passed : support::exit_failed;
}

}  // namespace gatord::sim
