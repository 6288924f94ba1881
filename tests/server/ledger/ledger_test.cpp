#include "server/ledger/ledger.hpp"

#include <gmock/gmock.h>

#include "tests/helpers/records.hpp"

namespace gatord::ledger {
namespace {

using namespace testing_support;
using mock::Protocol;
using testing::ElementsAre;
using testing::IsEmpty;

class LedgerTest : public testing::Test {
 protected:
  std::vector<mock::AgentId> ids(const mock::Choice& choice = {}) {
    std::vector<mock::AgentId> found;
    for (const Record& record : select(choice).records) found.push_back(record.id);
    return found;
  }
  Selection select(const mock::Choice& choice = {}) { return ledger.select(choice, Ledger::Detail::all); }

  Ledger ledger{{.agents = 2, .memory = UINT64_MAX, .records = 3}};
  verdict::ScriptPointer script = script_of("EXPECT captures == 1");
};

TEST_F(LedgerTest, ALostAgentHasAnIdAndAStrayUsesUpNone) {
  ledger.reject(ledger.add(Protocol::pipe, {}), {"probe", "no metadata"});
  EXPECT_EQ(lose(ledger, ledger.add(Protocol::pipe, {}), script), 1U);
  EXPECT_EQ(pass_through(ledger, pipe_agent(1), script), 2U);
  EXPECT_THAT(ids(), ElementsAre(1, 2));
  EXPECT_EQ(select().stray_count, 1U);
  EXPECT_EQ(select({.since = 1}).stray_count, 0U);
}

TEST_F(LedgerTest, AMarkComesAfterEveryPeerThatHasConnected) {
  const Ledger::Ticket hanging = ledger.add(Protocol::pipe, {});
  const mock::AgentId mark = ledger.mark();
  const Ledger::Ticket later = ledger.add(Protocol::pipe, {});
  EXPECT_EQ(ledger.count({.since = mark}).silent, 1U);
  lose(ledger, later, script);
  ledger.mark();
  lose(ledger, hanging, script);
  EXPECT_THAT(ids({.since = mark}), ElementsAre(2));
}

TEST_F(LedgerTest, WhatIsNotKnownOfAPeerFitsEveryFilter) {
  lose(ledger, ledger.add(Protocol::pipe, {}), script);
  lose(ledger, ledger.add(Protocol::pipe, {}), script, {.pid = 5});
  pass_through(ledger, pipe_agent(1, "driver", 6), script);
  EXPECT_THAT(ids({.pids = {6}}), ElementsAre(1, 3));
  EXPECT_THAT(ids({.process = "app*"}), ElementsAre(1, 2));
  EXPECT_FALSE(select({.pids = {6}}).is_whole);
  EXPECT_TRUE(select({.pids = {5, 6}}).is_whole);
}

TEST_F(LedgerTest, AnOldAgentLosesItsFiguresAndThenItsRecordButNeverItsOutcome) {
  pass_through(ledger, pipe_agent(9), script);
  for (int i = 0; i < 1000; ++i) pass_through(ledger, pipe_agent(1), script);
  const std::vector<Record> records = select().records;
  ASSERT_EQ(records.size(), 2U + 3U + 2U);
  EXPECT_THAT(records[0].facts->lines, ElementsAre(failed));
  EXPECT_THAT(records[1].facts->lines, ElementsAre(met));
  EXPECT_EQ(records[1].count, 995U);
  EXPECT_EQ(std::ranges::count_if(records, [](const Record& record) { return record.agent != nullptr; }), 2);
  EXPECT_EQ(ledger.count({}).left, 1001U);
  EXPECT_EQ(select({.since = 500}).unsure, 995U);
  EXPECT_EQ(select({.since = 996}).unsure, 0U);
}

TEST_F(LedgerTest, AfterAResetOnlyAnEarlierMarkFindsAnAgent) {
  for (int i = 0; i < 9; ++i) pass_through(ledger, pipe_agent(1), script);
  EXPECT_EQ(ledger.reset(), 9U);
  EXPECT_EQ(ledger.reset(), 0U);
  EXPECT_THAT(ids(), IsEmpty());
  EXPECT_TRUE(select().is_whole);
  EXPECT_THAT(ids({.since = 7}), ElementsAre(8, 9));
  EXPECT_EQ(ledger.agents_admitted(), 9U);
}

TEST_F(LedgerTest, ASessionKeepsItsOwnSumsOnlyWhileItIsOpen) {
  const auto lose_in = [this](const std::string& session, const verdict::ScriptPointer& own) {
    for (int i = 0; i < 5; ++i) lose(ledger, ledger.add(Protocol::pipe, {}, {session, {{"board", session}}}), own);
  };
  lose_in("open", script);
  for (int i = 0; i < 100; ++i) {
    lose_in(std::to_string(i), script_of(""));
    ledger.end_session(std::to_string(i), [](const Record& record) { return verdict::settled(record, {}); });
  }
  EXPECT_EQ(select().records.size(), 2U + 3U);
  EXPECT_EQ(select({.where = {{"board", "99"}}}).records.size(), 3U);
  EXPECT_EQ(select({.where = {{"board", "99"}}}).unsure, 502U);
  ledger.reset();
  EXPECT_EQ(ledger.count({.session = "open"}).lost, 5U);
  EXPECT_EQ(ledger.count({}).lost, 5U);
  EXPECT_TRUE(select({.session = "open"}).is_whole);
}

TEST_F(LedgerTest, AWarmUpChangesNoFact) {
  pass_through(ledger, pipe_agent(9), script);
  const Record before = select().records.at(0);
  EXPECT_EQ(ledger.set_warmup({}, 5), 1U);
  const Record after = select().records.at(0);
  EXPECT_EQ(after.agent->warmup, 5U);
  EXPECT_EQ(after.facts, before.facts);
}

TEST_F(LedgerTest, AConnectedAgentIsAskedForItsRecord) {
  ledger.admit(ledger.add(Protocol::pipe, {}), {}, [this](Ledger::Detail /*detail*/) {
    mock::Agent agent = pipe_agent(4);
    agent.id = ledger.latest();
    agent.connected = true;
    std::promise<Record> record;
    record.set_value(verdict::record_of(std::move(agent), script));
    return record.get_future().share();
  });
  EXPECT_EQ(ledger.count({}).connected, 1U);
  EXPECT_EQ(select({.agent = 1}).records.at(0).agent->capture_count, 4U);
}

}  // namespace
}  // namespace gatord::ledger
