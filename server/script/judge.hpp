#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/script/command.hpp"
#include "server/script/conditions/readings.hpp"

namespace gatord::script {

struct Judgement {
  bool passed = false;
  std::string seen;
  bool is_absent = false;  ///< It failed because the agent has nothing of that name.
};

/// Whether the condition is about the number of agents or about the program, and so about no single agent.
bool is_about_run(const Condition& condition);
bool counts_agents(const Condition& condition);
Judgement judge_agent_count(const Condition& condition, std::uint64_t count);
Judgement judge_program_memory(const Condition& condition, const std::optional<mock::ProgramMemory>& memory);

/// Whether such an agent can have what the condition is about.
bool applies(const Condition& condition, mock::Protocol speaks);

/// Judges conditions on one agent, which must outlive it. What many conditions need is worked out once.
class Judge {
 public:
  explicit Judge(const mock::Agent& agent) : source_(agent) {}

  /// Where a name matches several things, each of them must pass. Without data, only a count that is `== 0` passes.
  Judgement judge(const Condition& condition) { return judge(condition, true); }
  /// The same, without the cost of explaining it.
  bool holds(const Condition& condition) { return judge(condition, false).passed; }
  Judgement judge(const Condition& condition, bool explains);

  Readings read(const Figure& figure, std::uint32_t warmup, bool explains = false);

 private:
  Source source_;
};

mock::Expectation expectation_of(const Line& line, mock::AgentId agent, Judgement judgement);

/// Judges every EXPECT and AWAIT that is for the agent against its whole stream.
std::vector<mock::Expectation> judge_all(const Script& script, const mock::Agent& agent);

}  // namespace gatord::script
