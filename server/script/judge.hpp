#pragma once

#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/script/command.hpp"

namespace gatord::script {

struct Judgement {
  bool passed = false;
  std::string seen;
};

/// Where a name matches several things, each of them must pass. Without data, only a count that is `== 0` passes.
Judgement judge(const Condition& condition, const mock::Agent& agent);

mock::Expectation expectation_of(const Line& line, mock::AgentId agent, Judgement judgement);

/// Judges every EXPECT and AWAIT against an agent's whole stream.
std::vector<mock::Expectation> judge_all(const Script& script, const mock::Agent& agent);

/// Every EXPECT and AWAIT, failed for want of an agent.
std::vector<mock::Expectation> fail_all(const Script& script);

}  // namespace gatord::script
