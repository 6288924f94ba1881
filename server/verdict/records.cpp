#include "server/verdict/records.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "server/script/judge.hpp"
#include "server/script/plan.hpp"

namespace gatord::verdict {
namespace {

mock::Reason with_advice_to_allow(mock::Reason fault, const script::Script& script) {
  fault.message += fmt::format(". To tolerate this, add the line ALLOW {}{} or the option --allow {}", fault.code,
                               script.sections.size() > 1 ? " before the first AGENT," : "", fault.code);
  return fault;
}

/// gatord refuses the metadata of every such release, so that says nothing of the run.
bool is_older_than_gatord(const mock::Agent& agent) { return !agent.release.empty() && agent.release < "20.05"; }

std::vector<mock::Reason> faults_of(const mock::Agent& agent) {
  std::vector<mock::Reason> faults;
  for (const mock::Finding& finding : agent.faults) {
    const std::string_view code = finding.info().name;
    faults.push_back({std::string(code), agent.id, fmt::format("{}: {}", code, finding.message())});
  }
  if (agent.speaks == mock::Protocol::pipe && !agent.gatord.accepts && !is_older_than_gatord(agent))
    faults.push_back({mock::Reason::gatord_drops, agent.id,
                      fmt::format("gatord would drop it at byte {}: {}", agent.gatord.offset, agent.gatord.reason)});
  return faults;
}

ledger::LineOutcome line_outcome(const mock::Expectation& result) {
  if (result.passed) return ledger::met;
  return result.lacks_subject ? ledger::lacks_subject : ledger::failed;
}

std::vector<std::uint8_t> outcomes_of(const mock::Agent& agent, const script::Script& script,
                                      const script::Plan& plan) {
  std::vector<std::uint8_t> outcomes;
  outcomes.reserve(script.lines.size());
  auto result = agent.expectations.begin();
  for (const script::Outline& line : script.lines.outlines()) {
    if (result != agent.expectations.end() && result->line == line.number) {
      outcomes.push_back(line_outcome(*result));
      ++result;
    } else if (!plan.has(line)) {
      outcomes.push_back(ledger::not_for_it);
    } else {
      // A line that only sends has a result only if it failed.
      outcomes.push_back(line.has_condition() ? ledger::open : ledger::met);
    }
  }
  return outcomes;
}

ledger::Record unchecked(ledger::Record dropped, ScriptPointer script) {
  auto facts = std::make_shared<ledger::Facts>(ledger::Facts{.script = std::move(script)});
  facts->faults.push_back({mock::Reason::dropped_agent, dropped.count == 1 ? dropped.id : 0,
                           "its figures are gone (--keep-agents, --keep-memory, reset)"});
  dropped.facts = std::move(facts);
  return dropped;
}

}  // namespace

ledger::Record record_of(mock::Agent agent, ScriptPointer script) {
  const script::Plan plan(*script, agent.metadata, agent.speaks, agent.captured);
  auto facts = std::make_shared<ledger::Facts>();
  facts->lines = outcomes_of(agent, *script, plan);
  facts->sections.reserve(script->sections.size());
  for (std::size_t section = 0; section < script->sections.size(); ++section)
    facts->sections.push_back(plan.is_in(section) ? 1 : 0);
  agent.allowed.clear();
  for (mock::Reason& fault : faults_of(agent)) {
    if (plan.allows(fault.code))
      agent.allowed.push_back(std::move(fault.code));
    else
      facts->faults.push_back(with_advice_to_allow(std::move(fault), *script));
  }
  facts->open_faults = agent.pending_faults;
  facts->script = std::move(script);

  ledger::Record record{agent.connected ? ledger::Stage::connected : ledger::Stage::left, agent.speaks, agent.id,
                        std::move(facts)};
  agent.verdict = judge_alone(record, &agent);
  record.agent = std::make_shared<const mock::Agent>(std::move(agent));
  return record;
}

ledger::Record record_of_lost(mock::Rejection rejection, mock::Protocol speaks, ScriptPointer script) {
  auto facts = std::make_shared<ledger::Facts>();
  const mock::AgentId id = rejection.id;
  // It has no name, so no section can be its own.
  rejection.is_allowed = std::ranges::count(script->sections.front().allowed, mock::Reason::lost_agent) > 0;
  if (!rejection.is_allowed)
    facts->faults.push_back(
        with_advice_to_allow({mock::Reason::lost_agent, id, "it was lost: " + rejection.reason}, *script));
  facts->rejection = std::move(rejection);
  facts->script = std::move(script);
  return {ledger::Stage::lost, speaks, id, std::move(facts)};
}

ledger::Record checked(mock::Agent agent, ScriptPointer script) {
  agent.expectations = script::judge_all(*script, agent);
  agent.unreached.clear();
  agent.pending.clear();
  agent.pending_count = 0;
  agent.pending_faults = 0;
  return record_of(std::move(agent), std::move(script));
}

ledger::Selection checked(ledger::Selection selection, const ScriptPointer& script) {
  for (ledger::Record& record : selection.records) {
    if (record.agent)
      record = checked(*record.agent, script);
    else if (record.is_agent())
      record = unchecked(record, script);
    else if (record.stage == ledger::Stage::lost)
      record.facts = record_of_lost(record.facts->rejection, record.speaks, script).facts;
  }
  return selection;
}

const ScriptPointer& settled_script() {
  static const auto script = std::make_shared<const script::Script>(script::Script{.is_of_session = true});
  return script;
}

ledger::Record settled(ledger::Record record, const mock::Snapshot& last) {
  ledger::Facts facts{.script = settled_script(), .faults = record.facts->faults, .rejection = record.facts->rejection};
  const std::shared_ptr<const mock::Agent> agent = last.find(record.id);
  for (const mock::Reason& reason : agent ? agent->verdict.reasons : last.verdict.reasons) {
    if (reason.agent == record.id && reason.code == mock::Reason::expectation) facts.faults.push_back(reason);
  }
  // The same agent, without the lines that turned out to be for others.
  if (agent && record.agent) record.agent = agent;
  record.facts = std::make_shared<const ledger::Facts>(std::move(facts));
  return record;
}

bool needs_others(const ledger::Selection& selection) {
  const auto is_lacking = [](std::uint8_t outcome) { return (outcome & ledger::lacks_subject) != 0; };
  return !selection.is_whole && std::ranges::any_of(selection.records, [&](const ledger::Record& record) {
    return record.facts && std::ranges::any_of(record.facts->lines, is_lacking);
  });
}

}  // namespace gatord::verdict
