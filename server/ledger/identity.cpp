#include "server/ledger/identity.hpp"

#include <algorithm>

#include "support/text/text.hpp"

namespace gatord::ledger {

bool Identity::fits(const mock::Choice& choice) const {
  if (pid && !choice.pids.empty() && std::ranges::count(choice.pids, *pid) == 0) return false;
  return !process || !choice.process || *choice.process == *process || support::matches_glob(*choice.process, *process);
}

bool takes_all_from(const mock::Choice& choice, mock::AgentId first) {
  return !choice.agent && choice.since.value_or(0) < first && choice.pids.empty() &&
         choice.process.value_or("*") == "*" && choice.where.empty();
}

}  // namespace gatord::ledger
