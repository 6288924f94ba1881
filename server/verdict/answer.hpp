#pragma once

#include <cstdint>
#include <string>

#include "gatord/mock/snapshot.hpp"
#include "server/ledger/record.hpp"
#include "server/script/conditions/condition.hpp"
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

/// "agent 1: expected ..., saw ...".
mock::Outcome outcome_of(const mock::Agent& agent, const script::Condition& condition);

/// What to say when the choice finds nobody.
std::string nobody(const mock::Choice& choice);

}  // namespace gatord::verdict
