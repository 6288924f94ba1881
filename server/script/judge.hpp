#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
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
Role::Set roles_for(const Condition& condition);
bool applies(const Condition& condition, const mock::Agent& agent);

/// Judges conditions on one agent, which must outlive it. What many conditions need is worked out once.
class Judge {
 public:
  explicit Judge(const mock::Agent& agent) : source_(agent) {}

  /// Where a name matches several things, each of them must pass. Without data, only a count that is `== 0` passes.
  Judgement judge(const Condition& condition) { return judge(condition, true); }
  /// The same, without the cost of explaining it.
  bool holds(const Condition& condition) { return judge(condition, false).passed; }
  Judgement judge(const Condition& condition, bool explains);

  /// The figure as it would be compared with another.
  Readings read(const Figure& figure, std::uint32_t warmup);

 private:
  /// All that a reading depends on: the figure, and what the source holds for the condition at hand.
  using Question = std::tuple<const Subject*, std::string, std::optional<std::uint32_t>, std::optional<std::string>,
                              NetworkFilter, SpanFilter, Measure, double, std::uint32_t, bool, bool, bool>;
  /// In readings. A question counts as several, for its own size.
  static constexpr std::size_t cache_capacity = 1U << 16;
  static constexpr std::size_t size_of_question = 16;

  std::shared_ptr<const Readings> read_once(const Figure& figure);

  Source source_;
  Cache<Question, Readings> readings_{cache_capacity};
};

mock::Expectation expectation_of(const Line& line, mock::AgentId agent, Judgement judgement);

/// Judges every EXPECT and AWAIT that is for the agent against its whole stream.
std::vector<mock::Expectation> judge_all(const Script& script, const mock::Agent& agent);

}  // namespace gatord::script
