#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/model/counter_identity.hpp"
#include "server/script/command.hpp"
#include "server/script/names.hpp"

namespace gatord::script {

struct Judgement {
  bool passed = false;
  std::string seen;
};

/// Judges conditions on one agent, which must outlive it. What many conditions need is worked out once.
class Judge {
 public:
  explicit Judge(const mock::Agent& agent) : agent_(agent) {}

  /// Where a name matches several things, each of them must pass. Without data, only a count that is `== 0` passes.
  Judgement judge(const Condition& condition);
  /// The same, without the cost of explaining it.
  bool holds(const Condition& condition);

 private:
  friend class Reader;
  struct Counters {
    std::vector<model::CounterFigures> figures;
    std::vector<CounterName> names;
    std::unordered_multimap<std::string_view, std::size_t> by_name;
  };
  const Counters& counters(std::optional<std::uint32_t> core);

  const mock::Agent& agent_;
  std::map<std::optional<std::uint32_t>, Counters> by_core_;
  int suggestions_left_ = 100;  ///< Each searches all names, and nobody reads more.
};

mock::Expectation expectation_of(const Line& line, mock::AgentId agent, Judgement judgement);

/// Judges every EXPECT and AWAIT against an agent's whole stream.
std::vector<mock::Expectation> judge_all(const Script& script, const mock::Agent& agent);

/// Every EXPECT and AWAIT, failed for want of an agent.
std::vector<mock::Expectation> fail_all(const Script& script);

}  // namespace gatord::script
