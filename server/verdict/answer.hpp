#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "gatord/mock/snapshot.hpp"
#include "server/ledger/record.hpp"
#include "server/script/conditions/condition.hpp"
#include "server/script/judge.hpp"
#include "server/verdict/verdict.hpp"

namespace gatord::verdict {

struct Answer {
  mock::Outcome outcome;
  bool is_final = false;  ///< Nothing that is still to come can change it.
  bool has_left = false;  ///< It fails for an agent that has left.
};

/// One condition on the chosen agents' data so far, judged as a file with that line alone would be. Findings and lost
/// agents are not its business.
Answer answer(const ledger::Selection& selection, const script::Condition& condition, const RunFacts& run = {});

/// A judge for each of some agents, which must outlive it. Many conditions on one agent then share its indexes.
class Judges {
 public:
  script::Judge& of(const mock::Agent& agent) { return judges_.try_emplace(&agent, agent).first->second; }

 private:
  std::map<const mock::Agent*, script::Judge> judges_;
};

/// The same for one of many conditions on agents that have left.
Answer answer(const ledger::Selection& selection, const script::Condition& condition, Judges& judges);

/// "agent 1: expected ..., saw ...".
mock::Outcome outcome_of(const mock::Agent& agent, const script::Condition& condition);

/// What to say when the choice finds nobody.
std::string nobody(const mock::Choice& choice);

}  // namespace gatord::verdict
