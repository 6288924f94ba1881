#pragma once

// One command file serves pipe agents and annotating processes. Both can have counters and spans, so the names decide:
// an agent that lacks a name is excused if no agent of its protocol has it, and one of the other protocol does.

#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/script/command.hpp"

namespace gatord::script {

/// Which protocols have the subject of which lines.
class SubjectsSeen {
 public:
  void add(const mock::Agent& agent);
  void add(mock::Protocol speaks, const std::string& line) { seen_.emplace(speaks, line); }
  [[nodiscard]] bool excuses(mock::Protocol speaks, const std::string& line) const;
  [[nodiscard]] bool excuses(const mock::Agent& agent, const mock::Expectation& result) const {
    return result.may_be_for_other_protocol && excuses(agent.speaks, result.text);
  }

 private:
  std::set<std::pair<mock::Protocol, std::string>> seen_;
};

/// Takes out the results that are excused, and makes the others final.
void settle_protocols(mock::Snapshot& snapshot, SubjectsSeen seen = {});

/// Judges each agent of the snapshot by the script alone, and fails the lines for which there is no agent.
void judge_snapshot(const Script& script, mock::Snapshot& snapshot);

/// One condition on several agents.
class Tally {
 public:
  explicit Tally(const Condition& condition) : condition_(condition) {}

  /// False if it can no longer hold.
  bool add(std::shared_ptr<const mock::Agent> agent);

  /// The agent that fails, or else one that passes. Null if the condition applies to none.
  [[nodiscard]] std::shared_ptr<const mock::Agent> witness() const;
  [[nodiscard]] bool holds() const { return passing_ && witness() == passing_; }

 private:
  const Condition& condition_;
  SubjectsSeen seen_;
  std::shared_ptr<const mock::Agent> passing_;
  std::shared_ptr<const mock::Agent> failing_;
  std::vector<std::shared_ptr<const mock::Agent>> lacking_;  ///< The first of each protocol.
};

}  // namespace gatord::script
