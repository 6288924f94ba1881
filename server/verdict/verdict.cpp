#include "server/verdict/verdict.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "server/ledger/ledger.hpp"
#include "server/script/judge.hpp"
#include "support/text/text.hpp"

namespace gatord::verdict {
namespace {

using ledger::Record;
using ledger::Stage;
using mock::Protocol;
using mock::Reason;
using mock::State;
using script::Line;
using support::counted;

/// Gathers reasons, and draws the conclusion from them.
class Reasons {
 public:
  void add(Reason reason) {
    constexpr std::size_t most_of_a_code = 100;
    if (state_ != State::failed) state_ = reason.state;
    std::size_t& listed = listed_[{reason.code, reason.state}];
    if (listed == most_of_a_code) return;
    ++listed;
    list_.push_back(std::move(reason));
  }

  mock::Verdict verdict() && {
    std::ranges::stable_sort(list_, {}, &Reason::state);
    return {state_, std::move(list_)};
  }

 private:
  State state_ = State::passed;
  std::vector<Reason> list_;
  std::map<std::pair<std::string, State>, std::size_t> listed_;
};

/// What becomes of a line that failed because the agent lacks its subject. Both protocols have counters and spans, so
/// the name decides whom the line is for.
enum class Lack : std::uint8_t { fails, may_be_for_others, is_for_others };

/// What the agents of one command file show together.
struct Evidence {
  explicit Evidence(const script::Script& script)
      : script(&script),
        has_subject(script.lines.size()),
        is_covered(script.lines.size()),
        sections(script.sections.size()) {}

  const script::Script* script;
  std::vector<std::array<bool, 2>> has_subject;  ///< For each line and side.
  std::vector<bool> is_covered;                  ///< A chosen agent answers for the line.
  std::vector<std::uint64_t> sections;
  bool is_wanted = false;  ///< It is the file of a chosen agent, or the one in force.
};

/// Profiles and the counters of captures stand in for pipe agents, so a subject that one of these has is due from all.
std::size_t side_of(Protocol speaks) { return speaks == Protocol::annotate ? 1 : 0; }
Protocol other_than(Protocol speaks) { return speaks == Protocol::annotate ? Protocol::pipe : Protocol::annotate; }

std::string failure_text(const script::Lines& lines, std::size_t index, const mock::Agent* agent) {
  const script::Outline& line = lines.outlines()[index];
  std::string text = fmt::format("line {} failed: {}", line.number, lines.text_of(line));
  if (agent == nullptr) return text;
  const auto result = std::ranges::lower_bound(agent->expectations, line.number, {}, &mock::Expectation::line);
  return result == agent->expectations.end() ? text : fmt::format("{}: saw {}", text, result->seen);
}

/// `lacks` has an entry for each line, or none if every lack fails.
mock::Verdict judge_record(const Record& record, const mock::Agent* agent, std::span<const Lack> lacks) {
  const ledger::Facts& facts = *record.facts;
  const mock::AgentId id = record.count == 1 ? record.id : 0;
  Reasons reasons;
  for (const Reason& fault : facts.faults) reasons.add(fault);
  std::uint64_t open = 0;
  for (std::size_t i = 0; i < facts.lines.size(); ++i) {
    const bool is_lacking = (facts.lines[i] & ledger::lacks_subject) != 0;
    const Lack lack = lacks.empty() ? Lack::fails : lacks[i];
    if ((facts.lines[i] & ledger::failed) != 0 || (is_lacking && lack == Lack::fails))
      reasons.add({Reason::expectation, id, failure_text(facts.script->lines, i, agent)});
    else if ((facts.lines[i] & ledger::open) != 0 || (is_lacking && lack == Lack::may_be_for_others))
      ++open;
  }
  if (open > 0)
    reasons.add({Reason::open_expectation, id, counted(open, "line") + " still to be judged", State::pending});
  if (facts.open_faults > 0)
    reasons.add(
        {Reason::open_fault, id, counted(facts.open_faults, "fault") + " still to be injected", State::pending});
  return std::move(reasons).verdict();
}

std::shared_ptr<const mock::Agent> without_lines_for_others(const Record& record, std::span<const Lack> lacks,
                                                            mock::Verdict verdict) {
  auto agent = std::make_shared<mock::Agent>(*record.agent);
  const std::deque<script::Outline>& lines = record.facts->script->lines.outlines();
  agent->verdict = std::move(verdict);
  agent->expectations.clear();
  for (const mock::Expectation& result : record.agent->expectations) {
    const auto position = std::ranges::lower_bound(lines, result.line, {}, &script::Outline::number) - lines.begin();
    const Lack lack = result.lacks_subject ? lacks[static_cast<std::size_t>(position)] : Lack::fails;
    if (lack == Lack::fails) agent->expectations.push_back(result);
    if (lack != Lack::may_be_for_others) continue;
    agent->pending.push_back({result.line, result.text});
    ++agent->pending_count;
  }
  return agent;
}

/// One call of `judge`.
class Judgement {
 public:
  Judgement(const ledger::Selection& selection, const RunFacts& run)
      : selection_(selection), run_(run), expected_(run.may_come) {}

  mock::Snapshot give(const ScriptPointer& script) && {
    for (const Record& record : selection_.records) gather(record, true);
    for (const Record& record : selection_.others) gather(record, false);
    // The file in force counts even if no chosen agent was given it.
    if (selection_.is_whole || agents_ == 0) evidence_of(*script);

    judge_run();
    for (const Record& record : selection_.records) judge_peer(record);
    for (const Evidence& evidence : evidence_) {
      const bool is_of_other_session = evidence.script->is_of_session && evidence.script != script.get();
      if (!evidence.is_wanted || is_of_other_session) continue;
      judge_sections(evidence);
      judge_lines(evidence);
    }
    list_strays();
    snapshot_.verdict = std::move(reasons_).verdict();
    return std::move(snapshot_);
  }

 private:
  Evidence& evidence_of(const script::Script& script, bool is_wanted = true) {
    const auto [entry, is_new] = positions_.try_emplace(&script, evidence_.size());
    if (is_new) evidence_.emplace_back(script);
    Evidence& evidence = evidence_[entry->second];
    evidence.is_wanted |= is_wanted;
    return evidence;
  }

  void gather(const Record& record, bool is_chosen) {
    const bool is_open = record.stage == Stage::handshaking || record.stage == Stage::connected;
    if (is_open && run_.is_live) expected_.insert(record.speaks);
    if (!record.is_agent()) return;
    if (is_chosen) agents_ += record.count;
    const ledger::Facts& facts = *record.facts;
    Evidence& evidence = evidence_of(*facts.script, is_chosen);
    for (std::size_t i = 0; i < facts.lines.size(); ++i) {
      if ((facts.lines[i] & (ledger::met | ledger::failed)) != 0)
        evidence.has_subject[i][side_of(record.speaks)] = true;
    }
    for (std::size_t i = 0; is_chosen && i < facts.sections.size(); ++i) evidence.sections[i] += facts.sections[i];
  }

  void judge_run() {
    if (selection_.is_whole) {
      if (run_.failure) reasons_.add({Reason::run_failed, 0, *run_.failure});
      if (run_.program_runs) reasons_.add({Reason::under_way, 0, "the program is still running", State::pending});
      if (run_.failed_recordings > 0)
        reasons_.add({Reason::run_failed, 0, counted(run_.failed_recordings, "recording") + " could not be written"});
      if (run_.failed_sessions > 0)
        reasons_.add({Reason::failed_session, 0, counted(run_.failed_sessions, "session") + " failed"});
      if (run_.agents_admitted < run_.agents_wanted)
        reasons_.add({Reason::run_failed, 0,
                      fmt::format("{} of {} agents came (--agents)", run_.agents_admitted, run_.agents_wanted),
                      unmet_state_});
    }
    if (agents_ + selection_.unsure == 0) reasons_.add({Reason::no_agent, 0, nobody(), unmet_state_});
    if (selection_.unsure > 0)
      reasons_.add({Reason::dropped_agent, 0,
                    counted(selection_.unsure, "agent") + " left too long ago to tell whether the filter means them"});
    if (run_.has_backlog) add_unfinished(0, "connections are waiting, and the server cannot accept them");
    if (run_.unread) add_unfinished(0, *run_.unread);
    snapshot_.failed_recordings = run_.failed_recordings;
    snapshot_.program_memory = run_.program_memory;
  }

  void add_unfinished(mock::AgentId id, std::string message) {
    reasons_.add({run_.is_live ? Reason::under_way : Reason::lost_agent, id, std::move(message), unmet_state_});
  }

  [[nodiscard]] std::string nobody() const {
    const std::string choice = selection_.choice.text();
    return "no agent connected" + (choice.empty() ? "" : ' ' + choice);
  }

  /// For a file that no chosen agent was given.
  [[nodiscard]] std::string nobody_since_reload() const {
    if (agents_ == 0) return nobody();
    const bool has_sessions =
        std::ranges::any_of(evidence_, [](const Evidence& one) { return one.script->is_of_session; });
    return has_sessions ? "no agent that was given this file" : "no agent since the file was reloaded";
  }

  void judge_peer(const Record& record) {
    if (record.stage == Stage::silent) return;
    if (record.stage == Stage::handshaking) return add_unfinished(record.id, "a peer has not finished its handshake");
    if (record.is_agent()) return judge_agent(record);
    for (const Reason& fault : record.facts->faults) reasons_.add(fault);
    snapshot_.agents_lost += record.count;
    lost_.push_back(&record.facts->rejection);
  }

  /// Decides whom each line is for that the agent has no subject for, and notes the lines that it answers for. The
  /// result is empty if every such line fails.
  std::vector<Lack> settle_lacks(const Record& record) {
    const std::vector<std::uint8_t>& lines = record.facts->lines;
    Evidence& evidence = evidence_of(*record.facts->script);
    const Protocol other = other_than(record.speaks);
    std::vector<Lack> lacks;
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const auto& has_subject = evidence.has_subject[i];
      Lack lack = Lack::fails;
      if ((lines[i] & ledger::lacks_subject) != 0 && !has_subject[side_of(record.speaks)]) {
        if (has_subject[side_of(other)])
          lack = Lack::is_for_others;
        else if (expected_.contains(other))
          lack = Lack::may_be_for_others;
      }
      if (lines[i] != ledger::not_for_it && lack != Lack::is_for_others) evidence.is_covered[i] = true;
      if (lack == Lack::fails) continue;
      lacks.resize(lines.size());
      lacks[i] = lack;
    }
    return lacks;
  }

  void judge_agent(const Record& record) {
    const std::vector<Lack> lacks = settle_lacks(record);
    if (record.agent && lacks.empty()) {
      for (const Reason& reason : record.agent->verdict.reasons) reasons_.add(reason);
      snapshot_.agents.push_back(record.agent);
      return;
    }
    mock::Verdict verdict = judge_record(record, record.agent.get(), lacks);
    for (const Reason& reason : verdict.reasons) reasons_.add(reason);
    if (record.agent) {
      snapshot_.agents.push_back(without_lines_for_others(record, lacks, std::move(verdict)));
      return;
    }
    snapshot_.agents_dropped += record.count;
    if (verdict.state == State::failed) snapshot_.failed_agents_dropped += record.count;
  }

  void add_missing(mock::Expectation result) {
    reasons_.add({Reason::missing_agent, 0, fmt::format("line {} ({}) has {}", result.line, result.text, result.seen),
                  unmet_state_});
    if (unmet_state_ == State::failed) snapshot_.unjudged.push_back(std::move(result));
  }

  [[nodiscard]] std::string nobody_of_that_name() const {
    constexpr std::size_t most_named = 8;
    std::set<std::string> names;
    for (const auto& agent : snapshot_.agents) {
      if (names.size() < most_named)
        names.insert(protocol::excerpt(agent->metadata.process_name) + " of " +
                     protocol::excerpt(agent->metadata.info));
    }
    std::string text = "no agent of that name";
    for (const std::string& name : names) text += (name == *names.begin() ? ", only " : ", ") + name;
    return text;
  }

  void judge_sections(const Evidence& evidence) {
    std::string seen;
    for (std::size_t i = 1; i < evidence.sections.size(); ++i) {
      const script::Section& section = evidence.script->sections[i];
      if (evidence.sections[i] > 0 || section.counts_agents) continue;
      if (seen.empty()) seen = agents_ == 0 ? nobody() : nobody_of_that_name();
      add_missing(
          {0, section.number, std::string(section.text), false, "an agent whose process or SDK has that name", seen});
    }
  }

  /// Judges the lines that no agent answers for. Those about the whole run are always among them.
  void judge_lines(const Evidence& evidence) {
    const script::Lines& lines = evidence.script->lines;
    for (std::size_t i = 0; i < lines.size(); ++i) {
      if (evidence.is_covered[i] || !lines.outlines()[i].is_check()) continue;
      const Line line = lines[i];
      const script::Condition* condition = line.condition();
      if (condition != nullptr && script::counts_agents(*condition)) {
        judge_count(line, evidence.sections[line.section]);
      } else if (condition != nullptr && script::is_about_run(*condition)) {
        judge_memory(line);
      } else {
        const std::string expected = condition != nullptr ? condition->expected : "the fault to happen";
        add_missing({0, line.number, std::string(line.text), false, expected, why_unjudged(line, evidence)});
      }
    }
  }

  [[nodiscard]] std::string why_unjudged(const script::Outline& line, const Evidence& evidence) const {
    if (agents_ == 0 || (line.section == 0 && evidence.sections[0] == 0)) return nobody_since_reload();
    if (evidence.sections[line.section] == 0) return "no agent of this section";
    return line.has_condition() ? "no agent that can have this subject" : "no agent that takes commands";
  }

  void judge_count(const Line& line, std::uint64_t count) {
    const script::Condition& condition = *line.condition();
    const mock::Expectation result = script::expectation_of(line, 0, script::judge_agent_count(condition, count));
    // Agents that are still to come can mend only a count that is too low.
    const bool is_too_high = static_cast<long double>(count) >= condition.value &&
                             condition.comparison != script::Comparison::not_equal &&
                             condition.comparison != script::Comparison::greater;
    add_run_result(line, result, is_too_high ? State::failed : unmet_state_);
  }

  void judge_memory(const Line& line) {
    const script::Judgement judgement = script::judge_program_memory(*line.condition(), run_.program_memory);
    add_run_result(line, script::expectation_of(line, 0, judgement),
                   run_.program_memory ? State::failed : unmet_state_);
  }

  void add_run_result(const Line& line, const mock::Expectation& result, State if_unmet) {
    if (result.passed || if_unmet == State::failed) snapshot_.agent_counts.push_back(result);
    if (result.passed) return;
    if (if_unmet == State::pending)
      return reasons_.add({Reason::open_expectation, 0,
                           fmt::format("line {} ({}) has {} so far", line.number, line.text, result.seen), if_unmet});
    reasons_.add(
        {Reason::expectation, 0, fmt::format("line {} failed: {}: saw {}", line.number, line.text, result.seen)});
  }

  /// A stray peer must not push out the reason for a failed verdict.
  void list_strays() {
    constexpr std::size_t most = ledger::Ledger::kept_strays;
    snapshot_.rejected = snapshot_.agents_lost + selection_.stray_count;
    const auto lost = std::span(lost_).last(std::min(lost_.size(), most));
    const auto strays = std::span(selection_.strays).last(std::min(selection_.strays.size(), most - lost.size()));
    snapshot_.recent_rejections.assign(strays.begin(), strays.end());
    for (const mock::Rejection* rejection : lost) snapshot_.recent_rejections.push_back(*rejection);
  }

  const ledger::Selection& selection_;
  const RunFacts& run_;
  std::set<Protocol> expected_;  ///< Those of which more data can come.
  std::uint64_t agents_ = 0;
  /// The state of a reason that time or another agent could mend.
  State unmet_state_ = run_.is_live ? State::pending : State::failed;
  std::vector<Evidence> evidence_;
  std::map<const script::Script*, std::size_t> positions_;
  std::vector<const mock::Rejection*> lost_;
  Reasons reasons_;
  mock::Snapshot snapshot_;
};

}  // namespace

mock::Snapshot judge(const ledger::Selection& selection, const ScriptPointer& script, const RunFacts& run) {
  return Judgement(selection, run).give(script);
}

mock::Verdict judge_alone(const Record& record, const mock::Agent* agent) { return judge_record(record, agent, {}); }

}  // namespace gatord::verdict
