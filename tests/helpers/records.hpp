#pragma once

// Synthetic agents as the ledger and the verdict get them, with no socket and no stream.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/ledger/ledger.hpp"
#include "server/script/parser.hpp"
#include "server/verdict/records.hpp"

namespace gatord::testing_support {

inline verdict::ScriptPointer script_of(std::string_view text) {
  return std::make_shared<const script::Script>(script::parse_script(text, "f"));
}

/// It has left, and gatord would have kept it.
inline mock::Agent pipe_agent(std::uint64_t captures, std::string process = "app", std::uint32_t pid = 7) {
  mock::Agent agent;
  agent.metadata.pid = pid;
  agent.metadata.process_name = std::move(process);
  agent.capture_count = captures;
  agent.gatord.accepts = true;
  return agent;
}

inline mock::Agent with_span(mock::Agent agent, std::string name, std::uint64_t count) {
  agent.timeline.packets = 1;
  agent.timeline.other_spans.push_back({std::move(name), {count}});
  return agent;
}

inline mock::Agent annotating_agent(std::string span, std::uint64_t count) {
  mock::Agent agent = with_span(pipe_agent(0), std::move(span), count);
  agent.speaks = mock::Protocol::annotate;
  return agent;
}

inline mock::Agent with_fault(mock::Agent agent, protocol::Code code) {
  agent.faults.push_back({{code}});
  return agent;
}

/// Has the agent come and leave.
inline mock::AgentId pass_through(ledger::Ledger& ledger, mock::Agent agent, const verdict::ScriptPointer& script) {
  const ledger::Ledger::Ticket ticket = ledger.add(agent.speaks, {});
  const mock::AgentId id = agent.id = ledger.number(ticket);
  ledger.admit(ticket, {agent.metadata.pid, agent.metadata.process_name}, {});
  ledger.finish(verdict::checked(std::move(agent), script));
  return id;
}

inline mock::AgentId lose(ledger::Ledger& ledger, ledger::Ledger::Ticket ticket, const verdict::ScriptPointer& script,
                          ledger::Identity identity = {}) {
  const mock::AgentId id = ledger.number(ticket);
  ledger.lose(ticket, std::move(identity),
              verdict::record_of_lost({"peer", "it broke off", true, id}, mock::Protocol::pipe, script));
  return id;
}

inline std::vector<std::string> codes_of(const mock::Verdict& verdict) {
  std::vector<std::string> codes;
  codes.reserve(verdict.reasons.size());
  for (const mock::Reason& reason : verdict.reasons) codes.push_back(reason.code);
  return codes;
}

}  // namespace gatord::testing_support
