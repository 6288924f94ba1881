#include "server/verdict/answer.hpp"

#include <vector>

#include <fmt/format.h>

#include "support/text/text.hpp"

namespace gatord::verdict {
namespace {

/// `judges` may be null, and then nothing is kept of the agent.
script::Judgement judge_agent(const mock::Agent& agent, const script::Condition& condition, bool explains,
                              Judges* judges) {
  if (judges != nullptr) return judges->of(agent).judge(condition, explains);
  return script::Judge(agent).judge(condition, explains);
}

std::uint8_t outcome_for(const mock::Agent* agent, const script::Condition& condition, Judges* judges) {
  if (agent == nullptr || !script::applies(condition, *agent)) return ledger::not_for_it;
  const script::Judgement judgement = judge_agent(*agent, condition, false, judges);
  if (judgement.passed) return ledger::met;
  return judgement.is_absent ? ledger::lacks_subject : ledger::failed;
}

mock::Outcome explained(const mock::Agent& agent, const script::Condition& condition, Judges* judges) {
  const script::Judgement judgement = judge_agent(agent, condition, true, judges);
  return {judgement.passed, support::printable(fmt::format(
                                "agent {}: expected {}{}{}, saw {}", agent.id, condition.figure.name,
                                condition.figure.name.empty() ? "" : " ", condition.expected, judgement.seen))};
}

Answer answer_with(const ledger::Selection& selection, const script::Condition& condition, const RunFacts& run,
                   Judges* judges) {
  if (condition.figure.measure == script::Measure::memory) {
    const script::Judgement judgement = script::judge_program_memory(condition, run.program_memory);
    return {{judgement.passed, fmt::format("expected {}, saw {}", condition.expected, judgement.seen)},
            run.program_memory.has_value()};
  }
  const auto script =
      std::make_shared<const script::Script>(script::Script{.lines = script::Lines(script::Expect{condition})});
  ledger::Selection asked;
  std::vector<const mock::Agent*> agents;
  const mock::Agent* passing = nullptr;
  const mock::Agent* lacking = nullptr;
  std::uint64_t count = 0;
  std::uint64_t dropped = selection.unsure;
  for (ledger::Record record : selection.records) {
    if (record.stage == ledger::Stage::handshaking && run.is_live) asked.records.push_back(record);
    if (!record.is_agent()) continue;
    const mock::Agent* agent = record.agent.get();
    const std::uint8_t outcome = outcome_for(agent, condition, judges);
    count += record.count;
    if (agent == nullptr && !script::counts_agents(condition)) dropped += record.count;
    if (outcome == ledger::met) passing = agent;
    if (outcome == ledger::lacks_subject) lacking = agent;
    // Agents of several servers or files can have one id, so they go by their position here.
    agents.push_back(agent);
    record.id = agents.size();
    record.facts = std::make_shared<const ledger::Facts>(ledger::Facts{script, {outcome}, {record.count}});
    record.agent = nullptr;
    asked.records.push_back(std::move(record));
  }
  if (dropped > 0)
    return {{false, fmt::format("{} of the chosen can no longer be judged (--keep-agents, --keep-memory, reset)",
                                support::counted(dropped, "agent"))},
            true};

  const mock::Verdict verdict = judge(asked, script, run).verdict;
  if (script::counts_agents(condition)) {
    // That none came can be the very thing to prove.
    const bool holds =
        count == 0 ? script::judge_agent_count(condition, 0).passed && asked.records.empty() : verdict.passed();
    return {{holds, fmt::format("expected {}, saw {}", condition.expected, count)},
            holds || verdict.state != mock::State::pending};
  }
  if (count == 0) return {{false, nobody(selection.choice)}};
  if (verdict.passed()) return {explained(*passing, condition, judges), true};

  const mock::Agent* failing = nullptr;
  for (const mock::Reason& reason : verdict.reasons) {
    if (reason.code != mock::Reason::expectation) continue;
    const mock::Agent* agent = agents.at(reason.agent - 1);
    if (failing == nullptr || (failing->connected && !agent->connected)) failing = agent;
  }
  if (failing != nullptr) return {explained(*failing, condition, judges), !failing->connected, !failing->connected};
  if (passing != nullptr) return {{false, "a peer has not finished its handshake"}};
  return {lacking != nullptr ? explained(*lacking, condition, judges)
                             : mock::Outcome{false, "no agent can have this subject"}};
}

}  // namespace

mock::Outcome outcome_of(const mock::Agent& agent, const script::Condition& condition) {
  return explained(agent, condition, nullptr);
}

std::string nobody(const mock::Choice& choice) {
  if (choice.filters()) return "there is no agent " + support::printable(choice.text());
  return choice.agent ? fmt::format("agent {} is not connected", *choice.agent) : "no agent is connected";
}

Answer answer(const ledger::Selection& selection, const script::Condition& condition, const RunFacts& run) {
  return answer_with(selection, condition, run, nullptr);
}

Answer answer(const ledger::Selection& selection, const script::Condition& condition, Judges& judges) {
  return answer_with(selection, condition, {}, &judges);
}

}  // namespace gatord::verdict
