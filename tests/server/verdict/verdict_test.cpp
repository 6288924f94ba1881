#include "server/verdict/verdict.hpp"

#include <random>

#include <gmock/gmock.h>

#include "server/report/machine/junit.hpp"
#include "server/verdict/answer.hpp"
#include "tests/helpers/records.hpp"

namespace gatord::verdict {
namespace {

using namespace testing_support;
using mock::Agent;
using mock::Protocol;
using mock::State;
using protocol::Code;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

ledger::Selection selection_of(std::vector<Agent> agents, const ScriptPointer& script) {
  ledger::Selection selection;
  for (Agent& agent : agents) {
    agent.id = selection.records.size() + 1;
    selection.records.push_back(agent.connected ? record_of(agent, script) : checked(agent, script));
  }
  return selection;
}

mock::Verdict verdict_of(std::string_view commands, std::vector<Agent> agents, const RunFacts& run = {}) {
  const ScriptPointer script = script_of(commands);
  return judge(selection_of(std::move(agents), script), script, run).verdict;
}

Agent connected(Agent agent) {
  agent.connected = true;
  return agent;
}

TEST(Verdict, NeedsAnAgent) {
  EXPECT_EQ(verdict_of("", {pipe_agent(0)}).state, State::passed);
  EXPECT_EQ(verdict_of("", {}).state, State::failed);
  EXPECT_EQ(verdict_of("", {}, {.is_live = true}).state, State::pending);
  EXPECT_THAT(codes_of(verdict_of("EXPECT agents == 0", {})), ElementsAre("no-agent"));
}

TEST(Verdict, IsPendingWhileALineIsOpenAndFailsOnceAnyHasFailed) {
  const RunFacts live{.is_live = true};
  EXPECT_EQ(verdict_of("EXPECT captures == 1", {connected(pipe_agent(1))}, live).state, State::pending);
  const mock::Verdict both = verdict_of("EXPECT captures == 1", {connected(pipe_agent(1)), pipe_agent(2)}, live);
  EXPECT_EQ(both.state, State::failed);
  EXPECT_THAT(codes_of(both), ElementsAre("expectation", "open-expectation"));
  EXPECT_EQ(verdict_of("", {pipe_agent(1)}, {.program_runs = true}).state, State::pending);
}

TEST(Verdict, WhatTheRunSaysCounts) {
  for (const RunFacts& run : {RunFacts{.has_backlog = true}, RunFacts{.failure = "it crashed"},
                              RunFacts{.agents_wanted = 2, .agents_admitted = 1}, RunFacts{.failed_recordings = 1}})
    EXPECT_EQ(verdict_of("", {pipe_agent(1)}, run).state, State::failed);
}

TEST(Verdict, ACauseIsToleratedOnlyByItsOwnLineAndForItsOwnAgents) {
  const Agent lossy = with_fault(pipe_agent(1), Code::timeline_loss);
  EXPECT_THAT(verdict_of("ALLOW cut-listing", {lossy}).reasons.at(0).message, HasSubstr("ALLOW timeline-loss"));
  EXPECT_TRUE(verdict_of("ALLOW timeline-loss", {lossy}).passed());
  EXPECT_TRUE(verdict_of("AGENT app\nALLOW timeline-loss", {lossy}).passed());
  EXPECT_FALSE(verdict_of("AGENT driver\nALLOW timeline-loss", {lossy, pipe_agent(1, "driver")}).passed());
}

TEST(Verdict, AnAgentThatGatordDropsFailsUnlessItsReleaseIsOlderThan2005) {
  for (const auto& [release, passes] : {std::pair{"", false}, {"19.11", true}, {"20.02", true}, {"20.05", false}}) {
    Agent agent = pipe_agent(1);
    agent.gatord.accepts = false;
    agent.release = release;
    EXPECT_EQ(verdict_of("", {agent}).passed(), passes) << release;
    EXPECT_TRUE(verdict_of("ALLOW gatord-drops", {agent}).passed());
  }
}

TEST(Verdict, TheNameOfASpanDecidesWhichProtocolALineIsFor) {
  const char* line = "EXPECT span decode count == 2";
  const Agent annotating = annotating_agent("decode", 2);
  EXPECT_TRUE(verdict_of(line, {pipe_agent(1), annotating}).passed());
  EXPECT_FALSE(verdict_of(line, {pipe_agent(1), annotating, annotating_agent("other", 2)}).passed());
  EXPECT_FALSE(verdict_of(line, {pipe_agent(1), annotating, with_span(pipe_agent(1), "decode", 2)}).passed());
  EXPECT_EQ(verdict_of(line, {pipe_agent(1)}, {.is_live = true}).state, State::failed);
  EXPECT_EQ(verdict_of(line, {pipe_agent(1), connected(annotating)}, {.is_live = true}).state, State::pending);
}

TEST(Verdict, AnAgentByItselfStandsAsItDoesAmongAllButProvesNoLineOfOthers) {
  const ScriptPointer script = script_of("EXPECT span decode count == 2");
  const ledger::Selection all = selection_of({pipe_agent(1), annotating_agent("decode", 2)}, script);
  const ledger::Selection first{.records = {all.records[0]}, .is_whole = false, .others = all.records};
  ASSERT_TRUE(needs_others(first));
  const mock::Snapshot snapshot = judge(first, script);
  EXPECT_TRUE(snapshot.agent().passed());
  EXPECT_THAT(codes_of(snapshot.verdict), ElementsAre("missing-agent"));
}

TEST(Verdict, EachSectionNeedsAnAgentUnlessItCountsThem) {
  const std::vector<Agent> two{pipe_agent(1), pipe_agent(2, "npu-driver")};
  EXPECT_TRUE(verdict_of("EXPECT agents == 2\nAGENT app\nEXPECT captures == 1\nAGENT npu-*\nEXPECT captures == 2", two)
                  .passed());
  EXPECT_THAT(codes_of(verdict_of("AGENT gpu-*", two)), ElementsAre("missing-agent"));
  EXPECT_TRUE(verdict_of("AGENT gpu-*\nEXPECT agents == 0", two).passed());
  EXPECT_THAT(codes_of(verdict_of("AGENT app\nEXPECT agents == 2", two)), ElementsAre("expectation"));
  const RunFacts waiting{.is_live = true};
  EXPECT_EQ(verdict_of("EXPECT agents == 3", two, waiting).state, State::pending);
  EXPECT_EQ(verdict_of("EXPECT agents == 1", two, waiting).state, State::failed);
}

TEST(Verdict, AFaultNeedsAnAgentThatTakesCommands) {
  for (const char* line : {"STALL 1s", "DISCONNECT", "SEND 00"})
    EXPECT_THAT(codes_of(verdict_of(line, {annotating_agent("a", 1)})), ElementsAre("missing-agent")) << line;
  EXPECT_THAT(codes_of(verdict_of("LIST", {annotating_agent("a", 1)})), IsEmpty());
}

TEST(Verdict, AFileThatReplacedAnotherNeedsAgentsOfItsOwn) {
  const ledger::Selection earlier = selection_of({pipe_agent(1)}, script_of("EXPECT captures == 1"));
  EXPECT_THAT(codes_of(judge(earlier, script_of("EXPECT captures == 2")).verdict), ElementsAre("missing-agent"));
}

TEST(Answer, HoldsForEveryAgentAndIsFinalOnceOneThatLeftHasFailed) {
  const auto ask = [](std::string_view condition, std::vector<Agent> agents) {
    return answer(selection_of(std::move(agents), script_of("")), script::parse_condition(condition),
                  {.is_live = true, .may_come = {Protocol::pipe}});
  };
  const Answer earlier_failed = ask("captures == 10", {pipe_agent(3), pipe_agent(10)});
  EXPECT_EQ(earlier_failed.outcome.explanation, "agent 1: expected captures == 10, saw 3");
  EXPECT_TRUE(earlier_failed.is_final && !earlier_failed.outcome.passed);
  EXPECT_FALSE(ask("captures == 10", {connected(pipe_agent(3)), pipe_agent(10)}).is_final);
  EXPECT_TRUE(ask("agents == 2", {pipe_agent(3), pipe_agent(10)}).outcome.passed);
  EXPECT_FALSE(ask("agents == 2", {pipe_agent(3)}).is_final);
}

/// Mostly passing parts, so that one slip decides the verdict.
struct RandomRun {
  explicit RandomRun(unsigned seed) {
    std::mt19937 random(seed);
    const auto one_in = [&](unsigned odds) { return random() % odds == 0; };
    std::string commands;
    for (const char* line : {"EXPECT span decode count == 2", "EXPECT captures == 1", "ALLOW lost-agent", "DISCONNECT",
                             "EXPECT agents > 2", "AGENT driver", "ALLOW timeline-loss", "EXPECT agents < 4"}) {
      if (one_in(3)) commands.append(line).append("\n");
    }
    script = script_of(commands);
    for (std::size_t count = 1 + random() % 12; count > 0; --count) {
      Agent agent = one_in(3) ? annotating_agent(one_in(12) ? "other" : "decode", one_in(20) ? 3 : 2)
                              : pipe_agent(one_in(20) ? 2 : 1, one_in(3) ? "driver" : "app", one_in(2) ? 7 : 8);
      if (agent.speaks == Protocol::pipe && one_in(15)) agent = with_span(agent, "decode", 2);
      if (one_in(25)) agent = with_fault(agent, Code::timeline_loss);
      peers.push_back(one_in(30) ? std::nullopt : std::optional(agent));
    }
  }

  void enter_in(ledger::Ledger& ledger) const {
    for (const std::optional<Agent>& peer : peers) {
      if (peer)
        pass_through(ledger, *peer, script);
      else
        lose(ledger, ledger.add(Protocol::pipe, {}), script);
      ledger.mark();
      ledger.set_warmup({}, 1);
    }
  }

  ScriptPointer script;
  std::vector<std::optional<Agent>> peers;  ///< A lost one is empty.
};

std::set<std::string> set_of_codes(const mock::Verdict& verdict) {
  const std::vector<std::string> codes = codes_of(verdict);
  return {codes.begin(), codes.end()};
}

TEST(VerdictProperty, NoLimitOnMemoryAndNoFilterOfEverythingChangesIt) {
  using Bounds = ledger::Ledger::Bounds;
  constexpr unsigned seeds = 300;
  unsigned passes = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    const RandomRun run(seed);
    std::optional<mock::Verdict> first;
    for (const Bounds bounds : {Bounds{100, UINT64_MAX}, Bounds{1, UINT64_MAX}, Bounds{100, 0},
                                Bounds{2, UINT64_MAX, 1}, Bounds{1, 0, 100, 0}}) {
      ledger::Ledger ledger(bounds);
      run.enter_in(ledger);
      for (const mock::Choice& choice : {mock::Choice{}, {.since = 0}, {.process = "*"}}) {
        const mock::Snapshot snapshot = judge(ledger.select(choice, ledger::Ledger::Detail::all), run.script);
        if (!first) first = snapshot.verdict;
        ASSERT_EQ(snapshot.verdict.state, first->state) << "seed " << seed;
        ASSERT_EQ(set_of_codes(snapshot.verdict), set_of_codes(*first)) << "seed " << seed;
        ASSERT_EQ(report::junit_xml(snapshot).find("<failure") == std::string::npos, snapshot.passed())
            << "seed " << seed;
      }
    }
    if (first->passed()) ++passes;
  }
  EXPECT_THAT(passes, testing::AllOf(testing::Gt(seeds / 5), testing::Lt(seeds * 4 / 5)));
}

}  // namespace
}  // namespace gatord::verdict
