#include "server/script/protocols.hpp"

#include <algorithm>

#include "server/script/judge.hpp"

namespace gatord::script {

void SubjectsSeen::add(const mock::Agent& agent) {
  for (const mock::Expectation& result : agent.expectations) {
    if (!result.may_be_for_other_protocol) add(agent.speaks, result.text);
  }
}

bool SubjectsSeen::excuses(mock::Protocol speaks, const std::string& line) const {
  const mock::Protocol other = speaks == mock::Protocol::pipe ? mock::Protocol::annotate : mock::Protocol::pipe;
  return !seen_.contains({speaks, line}) && seen_.contains({other, line});
}

void settle_protocols(mock::Snapshot& snapshot, SubjectsSeen seen) {
  const auto is_unsettled = [](const auto& agent) {
    return std::ranges::any_of(agent->expectations, &mock::Expectation::may_be_for_other_protocol);
  };
  if (std::ranges::none_of(snapshot.agents, is_unsettled)) return;
  for (const auto& agent : snapshot.agents) seen.add(*agent);
  for (auto& agent : snapshot.agents) {
    if (!is_unsettled(agent)) continue;
    mock::Agent settled = *agent;
    std::erase_if(settled.expectations, [&](const mock::Expectation& result) { return seen.excuses(settled, result); });
    for (mock::Expectation& result : settled.expectations) result.may_be_for_other_protocol = false;
    agent = std::make_shared<const mock::Agent>(std::move(settled));
  }
}

void judge_snapshot(const Script& script, mock::Snapshot& snapshot) {
  std::set<mock::Protocol> came;
  for (auto& agent : snapshot.agents) {
    mock::Agent judged = *agent;
    judged.expectations = judge_all(script, judged);
    judged.unreached.clear();
    judged.pending.clear();
    judged.pending_count = 0;
    came.insert(judged.speaks);
    agent = std::make_shared<const mock::Agent>(std::move(judged));
  }
  settle_protocols(snapshot);
  snapshot.unjudged = fail_all(script, came);
}

bool Tally::add(std::shared_ptr<const mock::Agent> agent) {
  if (failing_ || !applies(condition_, agent->speaks)) return !failing_;
  const Judgement judgement = Judge(*agent).judge(condition_, false);
  if (!judgement.is_absent) {
    seen_.add(agent->speaks, {});
    (judgement.passed ? passing_ : failing_) = std::move(agent);
  } else if (std::ranges::count(lacking_, agent->speaks, &mock::Agent::speaks) == 0) {
    lacking_.push_back(std::move(agent));
  }
  return !failing_;
}

std::shared_ptr<const mock::Agent> Tally::witness() const {
  if (failing_) return failing_;
  const auto unexcused =
      std::ranges::find_if(lacking_, [this](const auto& agent) { return !seen_.excuses(agent->speaks, {}); });
  return unexcused != lacking_.end() ? *unexcused : passing_;
}

}  // namespace gatord::script
