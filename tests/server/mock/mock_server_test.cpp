#include <filesystem>
#include <future>

#include <gtest/gtest-spi.h>

#include "client-sim/agent/run_agents.hpp"
#include "client-sim/scenario/scenario.hpp"
#include "gatord/mock/gtest.hpp"

namespace gatord::mock {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// Simulated agents on a thread of their own. Without a duration, they run until the server hangs up.
std::future<std::vector<std::string>> play(const std::string& address, std::size_t agents,
                                           std::optional<Duration> duration = {}) {
  return std::async(std::launch::async, [address, agents, duration] {
    sim::Scenario scenario = sim::default_scenario();
    scenario.duration = duration;
    scenario.networks.at(0).inferences = 3;
    return sim::run_agents(sockets::Address(address), agents,
                           [&](std::size_t number) { return sim::make_scenario_agent(scenario, number); });
  });
}

class WithAnAgent : public ServerTest {
 protected:
  void TearDown() override {
    ServerTest::TearDown();
    agent_.get();
  }

 private:
  std::future<std::vector<std::string>> agent_ = play(server().address(), 1);
};

TEST_F(WithAnAgent, WaitsSendsAndMatches) {
  ASSERT_TRUE(eventually("inferences == 3"));
  ASSERT_THAT(server().send("JOB 42 \"Busy cycles\""), Succeeded());
  ASSERT_TRUE(eventually("jobs >= 2"));
  EXPECT_THAT(server().snapshot(),
              AllOf(Passed(), Satisfies("layer conv1 executions == 3"), Not(HasFinding("unknown-packet"))));
  EXPECT_EQ(server().snapshot().agent().jobs.recent.at(0).object_id, 42U);
  EXPECT_THAT(server().send("DISCONNECT"), Succeeded());
  EXPECT_TRUE(agents_left());
}

TEST_F(WithAnAgent, ASnapshotNeverChanges) {
  ASSERT_TRUE(eventually("captures >= 1"));
  const Snapshot early = server().snapshot();
  const std::uint64_t captures = early.agent().capture_count;
  ASSERT_TRUE(eventually("captures > " + std::to_string(captures + 2)));
  EXPECT_EQ(early.agent().capture_count, captures);
  EXPECT_EQ(early.agent().find_series("Busy cycles", 3)->samples, captures);
}

TEST_F(WithAnAgent, FailuresExplainThemselves) {
  ASSERT_TRUE(eventually("inferences == 3"));
  EXPECT_EQ(server().wait_for("inferences == 4", 10ms).explanation,
            "agent 1: expected inferences == 4, saw 3, after 10.00 ms");
  EXPECT_THAT(server().wait_for_agents(2, 10ms).explanation,
              AllOf(HasSubstr("2 agents to connect"), HasSubstr("agent 1 (npu-sim, connected)")));
  EXPECT_THAT(server().send("SET 10ms \"Busy cycle\"").explanation, HasSubstr("did you mean \"Busy cycles\""));
  EXPECT_THAT(server().send("LIST", 9).explanation, HasSubstr("agent 9 is not connected"));
  EXPECT_THROW(static_cast<void>(server().send("LSIT")), std::invalid_argument);
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(server().snapshot(), Satisfies("layer sofmax executions == 3")),
                          "did you mean \"softmax\"");
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(server().send("EXPECT inferences == 9"), Succeeded()), "saw 3");
}

TEST_F(ServerTest, EachSessionHasItsOwnAgentsAndVerdict) {
  const Session right = server().open_session({.commands = "EXPECT inferences == 3", .labels = {{"board", "a"}}});
  const Session wrong = server().open_session({.commands = "EXPECT agents == 2"});
  auto first = play(right.address, 1);
  play(wrong.address, 1, 50ms).get();
  ASSERT_THAT(server().wait_on(right.agents(), "inferences == 3", 60s), Succeeded());
  EXPECT_EQ(server().snapshot({.where = {{"board", "a"}}}).agents.size(), 1U);
  ASSERT_THAT(server().send_to(right.agents(), "DISCONNECT"), Succeeded());
  EXPECT_THAT(server().close_session(right.token, 60s), Passed());
  first.get();
  EXPECT_EQ(server().close_session(wrong.token, 0s).verdict.reasons.at(0).code, Reason::expectation);
  EXPECT_EQ(server().snapshot().verdict.reasons.at(0).code, Reason::failed_session);
  EXPECT_THROW(static_cast<void>(MockServer().close_session(right.token)), std::runtime_error);
  allow_failed_agents();
}

TEST(MockServer, WithoutAnAgentNothingPasses) {
  MockServer server({.commands = "EXPECT warnings == 0"});
  EXPECT_NE(server.port(), 0);
  EXPECT_THAT(server.wait_for("warnings == 0", 5ms), Not(Succeeded()));
  const Snapshot last = server.stop();
  EXPECT_THAT(last, AllOf(Not(Passed()), Not(Satisfies("warnings == 0"))));
  EXPECT_EQ(last.unjudged.size(), 1U);
  EXPECT_THAT(server.wait_for_agents(1, 1h), Not(Succeeded()));
}

TEST(MockServer, AConditionHoldsForEveryAgentThatCame) {
  MockServer server;
  for (const std::uint64_t inferences : {3U, 10U}) {
    sim::Scenario scenario = sim::default_scenario();
    scenario.duration = 300ms;
    scenario.networks.at(0).inferences = inferences;
    sim::run_agents(sockets::Address(server.address()), 1,
                    [&](std::size_t number) { return sim::make_scenario_agent(scenario, number); });
  }
  EXPECT_EQ(server.wait_for("inferences == 10", 1h).explanation,
            "agent 1: expected inferences == 10, saw 3, and it has left");
  EXPECT_THAT(server.wait_for("inferences == 10", 60s, 2), Succeeded());
  EXPECT_THAT(server.check({.since = 1}, "EXPECT agents == 1\nEXPECT inferences == 10", 60s), Passed());
  EXPECT_THAT(server.snapshot(), Satisfies("agents == 2"));
}

TEST(MockServer, AnEventLoopIsWokenForItsWait) {
  MockServer server;
  const MockServer::Wait wait = server.begin_wait("AWAIT inferences == 3 WITHIN 60s");
  EXPECT_FALSE(wait.look());
  [[maybe_unused]] auto agent = play(server.address(), 1);
  std::optional<Outcome> outcome;
  while (!outcome) {
    const auto changed = std::make_shared<std::promise<void>>();
    const auto wake = std::make_shared<const std::function<void()>>([changed] { changed->set_value(); });
    const std::future<void> change = changed->get_future();
    server.on_next_change(wake);
    outcome = wait.look();
    if (!outcome) change.wait_until(wait.wake_time());
  }
  EXPECT_THAT(*outcome, Succeeded());
  server.stop();
}

TEST(MockServer, RefusesABadStart) {
  const MockServer first;
  EXPECT_THAT([&] { MockServer({.listen = {first.address()}}); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr(first.address())));
  EXPECT_THROW(MockServer({.commands = "nonsense"}), std::runtime_error);
}

TEST(MockServer, RefusesLimitsUnderWhichNothingWorks) {
  EXPECT_THAT([] { MockServer({.limits = {.max_entities = 0}}); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("max_entities")));
}

TEST(MockServer, OutlivesAThrowingLogAndWaitsForEver) {
  MockServer server({.log = [](protocol::Severity, const std::string&) { throw std::logic_error("the host's"); }});
  [[maybe_unused]] auto agent = play(server.address(), 1);
  EXPECT_THAT(server.wait_for("inferences == 3", Duration::max()), Succeeded());
  EXPECT_THAT(server.stop(), Passed());
}

TEST(Matchers, AFindingOfAnyAgentCountsAndItsCodeMustExist) {
  const auto faulty = std::make_shared<Agent>();
  faulty->findings.push_back({{protocol::Code::unknown_packet}});
  const Snapshot two{.agents = {std::make_shared<Agent>(), faulty}};
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(two, Not(HasFinding("unknown-packet"))), "has no finding");
  EXPECT_THROW(EXPECT_THAT(two, Not(HasFinding("unknown-pakcet"))), std::invalid_argument);
  EXPECT_THROW(EXPECT_THAT(Snapshot{.agents_dropped = 1}, Not(HasFinding("unknown-packet"))), std::out_of_range);
}

class WithoutAnAgent : public ServerTest {
 protected:
  WithoutAnAgent() : ServerTest({.commands = "EXPECT inferences == 3"}) {}
  void TearDown() override { EXPECT_NONFATAL_FAILURE(ServerTest::TearDown(), "no agent connected"); }
};

TEST_F(WithoutAnAgent, TheFixtureFailsWhatItsFileExpects) { EXPECT_EQ(server().snapshot().left(), 0U); }

TEST(MockServer, ManyThreadsUseItWhileAgentsComeAndItStops) {
  const std::string folder = testing::TempDir() + "gatord-" + std::to_string(::getpid());
  MockServer server({.commands = "AWAIT inferences == 3 WITHIN 60s", .record_directory = folder, .history_points = 16});
  auto agents = play(server.address(), 20, 100ms);
  std::vector<std::future<Outcome>> users(4);
  for (auto& user : users) {
    user = std::async(std::launch::async, [&server] {
      EXPECT_THAT(server.wait_for_agents(1, 60s), Succeeded());
      for (int i = 0; i < 10 && server.snapshot().left() < 20; ++i) static_cast<void>(server.send("LIST"));
      return server.wait_for("inferences == 3", 60s, 20);
    });
  }
  ASSERT_THAT(server.wait_for_departures(20, 60s), Succeeded());
  const Snapshot last = server.stop();
  EXPECT_THAT(last, Passed());
  for (auto& user : users) EXPECT_THAT(user.get(), Succeeded());
  EXPECT_THAT(agents.get(), testing::IsEmpty());
  for (const auto& agent : last.agents) EXPECT_EQ(read_recording(agent->recording).bytes, agent->bytes);
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace gatord::mock
