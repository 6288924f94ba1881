#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <optional>
#include <stdexcept>
#include <thread>
#include <vector>

#include "gatord/agent.h"
#include "gatord/agent.hpp"
#include "gatord/mock/gtest.hpp"

namespace gatord::agent {
namespace {

using namespace std::chrono_literals;
using mock::Satisfies;
using mock::Succeeded;

template <class Condition>
bool comes_true(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!condition() && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(1ms);
  return condition();
}

void infer(Client& client, NetworkId network, std::size_t layer = 0) { Inference(client, network).begin_layer(layer); }

std::string unused_address() { return "@gatord-agent-test-" + std::to_string(::getpid()); }

TEST(AgentLibrary, TotalsAndInferencesOfSeveralThreadsAreExact) {
  mock::MockServer server;
  std::atomic<std::uint64_t> total = 1000;
  Client client({.address = server.address(), .stop_timeout = 60s});
  client.add_counter({.category = "Npu", .name = "Jobs"});
  client.start([&](CounterId /*counter*/, std::uint32_t /*core*/) { return total.load(); });
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const NetworkId network = client.add_network("net", {{"a", "Npu"}, {"b", "Cpu"}});
      for (int i = 0; i < 500; ++i, ++total) {
        Inference inference(client, network);
        inference.begin_layer(0);
        const std::uint64_t start = now_ns();
        inference.add_layer(1, start, start + 50);
      }
    });
  }
  threads.clear();
  client.stop();
  const mock::Snapshot last = server.stop();
  for (const char* condition : {"counter Jobs total == 2000", "inferences == 2000", "layer a executions == 2000",
                                "layer b min == 50ns", "layer b max == 50ns", "warnings == 0", "gatord accepts"})
    EXPECT_THAT(last, Satisfies(condition));
  EXPECT_TRUE(last.agent().gatord.losses.empty());
  EXPECT_EQ(client.statistics().inferences_sent, 2000);
  EXPECT_EQ(client.statistics().inferences_dropped, 0);
}

TEST(AgentLibrary, LargeStepsResetsAndExceptionsLoseNoEvents) {
  mock::MockServer server;
  std::atomic<std::uint64_t> total = 0;
  std::atomic<bool> fails = false;
  Client client({.address = server.address()});
  client.add_counter({.category = "Npu", .name = "Cycles"});
  client.start([&](CounterId /*counter*/, std::uint32_t /*core*/) {
    return fails ? throw std::runtime_error("busy") : total.load();
  });
  total = 10'000'000'000;
  ASSERT_THAT(server.wait_for("counter Cycles total == 10000000000", 60s), Succeeded());
  const std::uint64_t dropped = client.statistics().captures_dropped;
  fails = true;
  total = 7;
  ASSERT_TRUE(comes_true([&] { return client.statistics().captures_dropped > dropped; }));
  fails = false;
  EXPECT_THAT(server.wait_for("counter Cycles total == 10000000007", 60s), Succeeded());
}

TEST(AgentLibrary, ALastReadingIsTriedAgainAndOneThatNeverWorksFails) {
  for (const int failures : {3, INT32_MAX}) {
    mock::MockServer server({.commands = "SET 100s Errors"});
    std::atomic<bool> has_worked = false;
    std::atomic<int> failures_left = failures;
    Client client({.address = server.address(), .stop_timeout = failures == 3 ? 60s : 2s});
    client.add_counter({.category = "Npu", .name = "Errors"});
    client.start([&](CounterId /*counter*/, std::uint32_t /*core*/) -> std::uint64_t {
      if (has_worked && failures_left-- > 0) throw std::runtime_error("gone");
      return has_worked ? 5 : 0;
    });
    ASSERT_TRUE(server.wait_until(
        [](const mock::Snapshot& now) { return !now.agents.empty() && now.agent().selection.has_value(); }, 60s));
    has_worked = true;
    client.stop();
    ASSERT_THAT(server.wait_for_departures(1, 60s), Succeeded());
    const mock::Snapshot last = server.stop();
    if (failures == 3)
      EXPECT_THAT(last, testing::AllOf(mock::Passed(), Satisfies("counter Errors total == 5")));
    else
      EXPECT_THAT(last, testing::AllOf(testing::Not(mock::Passed()), mock::HasFinding("unfinished-stream")));
  }
}

TEST(AgentLibrary, AStepBeforeTheLastCaptureIsExactHoweverLarge) {
  for (const std::uint64_t step : {4'294'967'295ULL, 18'000'000'000ULL, 100'000'000'000'000ULL}) {
    mock::MockServer server({.commands = "SET 1s Bytes"});
    std::atomic<std::uint64_t> total = 0;
    Client client({.address = server.address(), .stop_timeout = 60s});
    client.add_counter({.category = "Npu", .name = "Bytes"});
    client.start([&](CounterId /*counter*/, std::uint32_t /*core*/) { return total.load(); });
    total = step;
    client.stop();
    const mock::Snapshot last = server.stop();
    EXPECT_THAT(last, Satisfies("counter Bytes total == " + std::to_string(step)));
    EXPECT_THAT(last, Satisfies("warnings == 0"));
  }
}

TEST(AgentLibrary, ABacklogHasTheRightRateAndNoLossInGatord) {
  Client client({.address = unused_address()});
  client.add_counter({.category = "Npu", .name = "Cycles"});
  const std::uint64_t began = now_ns();
  client.start([](CounterId /*counter*/, std::uint32_t /*core*/) { return 100 * now_ns(); });
  // Longer than a clock may be behind.
  ASSERT_TRUE(comes_true([&] { return now_ns() - began > 1'500'000'000; }));
  mock::MockServer server({.listen = {unused_address()}});
  ASSERT_THAT(server.wait_for("counter Cycles total > 150e9", 60s), Succeeded());
  client.stop();
  const mock::Snapshot last = server.stop();
  for (const char* condition :
       {"counter Cycles rate > 90e9", "counter Cycles rate < 110e9", "warnings == 0", "gatord losses == 0"})
    EXPECT_THAT(last, Satisfies(condition));
}

TEST(AgentLibrary, AWrapOfAnUndeclaredRegisterFailsTheVerdict) {
  for (const unsigned width : {0U, 32U}) {
    mock::MockServer server;
    std::atomic<std::uint32_t> cycles = UINT32_MAX - 9;
    Client client({.address = server.address(), .stop_timeout = 60s});
    client.add_counter({.category = "Npu", .name = "Cycles", .width = width});
    client.start([&](CounterId /*counter*/, std::uint32_t /*core*/) { return cycles.load(); });
    cycles += 50;
    client.stop();
    const mock::Snapshot last = server.stop();
    EXPECT_EQ(last.passed(), width == 32);
    EXPECT_EQ(testing::Value(last, Satisfies("counter Cycles total == 50")), width == 32);
    EXPECT_EQ(client.statistics().last_error.find("give it a width") == std::string::npos, width == 32);
  }
}

std::uint64_t read_ticks() { return now_ns() / 625 * 12 + (1ULL << 55); }

TEST(AgentLibrary, AWrongTimeIsNotHidden) {
  using Mistake = std::function<void(Inference&, std::uint64_t ticks)>;
  const Mistake as_ticks = [](Inference& inference, std::uint64_t ticks) {
    inference.add_device_layer(0, ticks, read_ticks());
  };
  const std::vector<std::pair<double, Mistake>> mistakes{
      {19.2e6, [](Inference& inference, std::uint64_t ticks) { inference.add_layer(0, ticks, read_ticks()); }},
      {19.2e6, [](Inference& inference, std::uint64_t /*ticks*/) { inference.add_layer(0, 1000, 2000); }},
      {19.2e6, [](Inference& inference,
                  std::uint64_t /*ticks*/) { inference.add_layer(0, now_ns(), now_ns() + 100'000'000'000); }},
      {19.2e6,
       [](Inference& inference, std::uint64_t ticks) { inference.add_device_layer(0, ticks - 1'000'000'000, ticks); }},
      {19.2, as_ticks}};
  for (const auto& [hertz, make] : mistakes) {
    mock::MockServer server;
    Client client({.address = server.address(), .stop_timeout = 60s});
    const NetworkId network = client.add_network("net", {{"a", "Npu"}}, {read_ticks, hertz});
    client.start();
    Inference inference(client, network);
    const std::uint64_t start = read_ticks();
    ASSERT_TRUE(comes_true([&] { return read_ticks() - start > 100'000; }));
    make(inference, start);
    inference.end();
    EXPECT_NE(client.statistics().last_error, "");
    client.stop();
    const mock::Snapshot last = server.stop();
    EXPECT_FALSE(last.passed());
    EXPECT_THAT(last, mock::HasFinding("wrong-clock"));
  }
}

TEST(AgentLibrary, TheRateOfAClockIsMeasuredIfItIsNotGiven) {
  mock::MockServer server;
  Client client({.address = server.address(), .stop_timeout = 60s});
  EXPECT_THROW(client.add_network("net", {}, {[] { return 5; }}), std::invalid_argument);
  const NetworkId network = client.add_network("net", {{"a", "Npu"}}, {.read = read_ticks, .width = 32});
  client.start();
  Inference inference(client, network);
  const std::uint64_t start = read_ticks();
  ASSERT_TRUE(comes_true([&] { return read_ticks() - start > 192'000; }));
  inference.add_device_layer(0, start, start + 192'000);
  inference.end();
  client.stop();
  const mock::Snapshot last = server.stop();
  EXPECT_THAT(last, Satisfies("layer a mean > 9.8ms"));
  EXPECT_THAT(last, Satisfies("layer a mean < 10.2ms"));
}

TEST(AgentLibrary, JobsBesideOtherThreadsAndPeriodicCapturesAreExact) {
  mock::MockServer server({.commands = "JOB 7 Bytes\nSET 1ms Bytes"});
  std::atomic<std::uint64_t> total = 0;
  Client client({.address = server.address(), .stop_timeout = 60s});
  client.add_counter({.category = "Npu", .name = "Bytes"});
  client.start([&](CounterId /*counter*/, std::uint32_t /*core*/) { return total.load(); });
  ASSERT_THAT(server.wait_for("captures > 0", 60s), Succeeded());
  std::jthread other([&] {
    for (int i = 0; i < 1000; ++i) Job(client, 8).end();
  });
  for (int i = 0; i < 10; ++i) {
    const Job job(client, 7);
    total += 20'000;
    const std::uint64_t sent = client.statistics().captures_sent;
    ASSERT_TRUE(comes_true([&] { return client.statistics().captures_sent > sent + 3; }));
    total += 30'000;
  }
  other.join();
  client.stop();
  const mock::Snapshot last = server.stop();
  for (const char* condition : {"jobs == 10", "counter Bytes total == 500000", "warnings == 0"})
    EXPECT_THAT(last, Satisfies(condition));
  for (const mock::Job& job : last.agent().jobs.recent) EXPECT_EQ(job.values.at(0).during, 50'000U);
}

TEST(AgentLibrary, RunsOfOneJobThatOverlapFailTheVerdict) {
  mock::MockServer server({.commands = "JOB 7 Bytes\nSET 1ms Bytes"});
  Client client({.address = server.address(), .stop_timeout = 60s});
  client.add_counter({.category = "Npu", .name = "Bytes"});
  client.start([](CounterId /*counter*/, std::uint32_t /*core*/) { return 0; });
  ASSERT_THAT(server.wait_for("captures > 0", 60s), Succeeded());
  Job first(client, 7);
  Job(client, 7).end();
  first.end();
  client.stop();
  const mock::Snapshot last = server.stop();
  EXPECT_FALSE(last.passed());
  EXPECT_EQ(last.agent().count_finding("dropped-jobs"), 1U);
  EXPECT_THAT(last, testing::Not(Satisfies("jobs == 1")));
}

TEST(AgentLibrary, AnInferenceThatIsOpenAtTheStopFailsTheVerdict) {
  mock::MockServer server;
  Client client({.address = server.address(), .stop_timeout = 60s});
  const NetworkId network = client.add_network("net", {{"a", "Npu"}});
  client.start();
  infer(client, network);
  const Inference hung(client, network);
  client.stop();
  client.stop();
  const mock::Snapshot last = server.stop();
  EXPECT_EQ(last.agent().count_finding("dropped-inferences"), 1U);
  EXPECT_FALSE(last.passed());
}

TEST(AgentLibrary, ADriverThatEndsBeforeTheAcknowledgementFailsTheVerdict) {
  mock::MockServer server({.commands = "ACK AFTER 1h"});
  Client client({.address = server.address(), .stop_timeout = 1ms});
  const NetworkId network = client.add_network("net", {{"a", "Npu"}});
  client.start();
  infer(client, network);
  ASSERT_THAT(server.wait_for_agents(1, 60s), Succeeded());
  client.stop();
  const mock::Snapshot last = server.stop();
  EXPECT_EQ(last.agent().count_finding("unfinished-stream"), 1U);
  EXPECT_FALSE(last.passed());
}

TEST(AgentLibrary, TheServerKnowsOfADriverOnceItHasStarted) {
  mock::MockServer server;
  std::deque<Client> clients;
  for (std::size_t count = 1; count <= 20; ++count) {
    clients.emplace_back(Options{.address = server.address(), .stop_timeout = 60s}).start();
    ASSERT_EQ(server.mark(), count);
  }
}

TEST(AgentLibrary, AServerThatReadsNothingCostsWholeInferencesWhichAreCounted) {
  mock::MockServer server({.listen = {unused_address()}, .commands = "STALL 1h"});
  Client client({.address = server.address(), .queue_size = 100, .stop_timeout = 60s});
  const NetworkId network = client.add_network("net", {{"a", "Npu"}});
  client.start();
  ASSERT_TRUE(comes_true([&] { return client.statistics().connected; }));
  constexpr std::uint64_t inferences = 50'000;
  for (std::uint64_t i = 0; i < inferences; ++i) infer(client, network);
  ASSERT_THAT(server.send("STALL 0"), Succeeded());
  client.stop();
  const Statistics statistics = client.statistics();
  EXPECT_GT(statistics.inferences_dropped, 0);
  EXPECT_EQ(statistics.inferences_sent + statistics.inferences_dropped, inferences);
  const mock::Snapshot last = server.stop();
  EXPECT_THAT(last, Satisfies("layer a executions == " + std::to_string(statistics.inferences_sent)));
  EXPECT_EQ(last.agent().count_finding("dropped-inferences"), statistics.inferences_dropped);
  EXPECT_EQ(last.agent().warnings, statistics.inferences_dropped);
  EXPECT_FALSE(last.passed());
}

TEST(AgentLibrary, StopGivesUpOnAServerThatNeverAnswers) {
  mock::MockServer server({.commands = "ACK NEVER"});
  Client client({.address = server.address(), .stop_timeout = 10ms});
  const NetworkId network = client.add_network("net", {{"a", "Npu"}});
  client.start();
  ASSERT_THAT(server.wait_for_agents(1, 60s), Succeeded());
  infer(client, network);
  client.stop();
  EXPECT_EQ(client.statistics().inferences_dropped, 1);
  EXPECT_THAT(server.wait_for_departures(1, 60s), Succeeded());
}

TEST(AgentLibrary, FindsAServerThatComesLaterAndAgainAfterItHasGone) {
  Client client({.address = unused_address()});
  const NetworkId network = client.add_network("net", {{"a", "Npu"}});
  infer(client, network);
  client.start();
  ASSERT_TRUE(comes_true([&] { return client.statistics().inferences_dropped == 1; }));
  EXPECT_THAT(client.statistics().last_error, testing::HasSubstr("cannot connect"));
  for (std::uint64_t round = 1; round <= 2; ++round) {
    mock::MockServer server({.listen = {unused_address()}});
    ASSERT_TRUE(comes_true([&] { return client.statistics().connections == round; }));
    infer(client, network);
    EXPECT_THAT(server.wait_for("layer a executions == 1", 60s), Succeeded());
  }
}

TEST(AgentLibrary, AWrongInferenceIsDroppedAndTheTimelineFollowsItsSwitches) {
  mock::MockServer server;
  Client client({.address = server.address()});
  client.add_counter({.category = "Npu", .name = "Level", .absolute = true});
  const NetworkId network = client.add_network("net", {{"a", "Npu"}, {"b", "Npu"}});
  client.start([](CounterId /*counter*/, std::uint32_t /*core*/) { return 5; });
  infer(client, network, 2);
  infer(client, network + 1);
  EXPECT_EQ(client.statistics().inferences_dropped, 2);
  ASSERT_THAT(server.wait_for("counter Level last == 5", 60s), Succeeded());
  for (const auto& [command, period] : {std::pair("DISABLE", 20'000U), {"ENABLE", 30'000U}}) {
    ASSERT_THAT(server.send(command), Succeeded());
    ASSERT_THAT(server.send("SET " + std::to_string(period) + " Level"), Succeeded());
    ASSERT_THAT(
        server.wait_until(
            [wanted = period](const mock::Snapshot& now) { return now.agent().selection.value().period_us == wanted; },
            60s),
        Succeeded());
    infer(client, network, 1);
  }
  client.stop();
  EXPECT_THAT(server.wait_for("layer b executions == 1", 60s), Succeeded());
  EXPECT_THAT(server.wait_for("finding dropped-inferences == 2", 60s), Succeeded());
  EXPECT_EQ(client.statistics().inferences_sent, 1);
  EXPECT_EQ(client.statistics().inferences_dropped, 2);
}

TEST(AgentLibrary, RefusesWhatGatordWouldRefuseOrLose) {
  Client client({.address = "nonsense"});
  client.add_device("NPU", 2);
  client.add_counter({.category = "Npu", .name = "a b"});
  EXPECT_THROW(client.add_device("NPU", 1), std::invalid_argument);
  EXPECT_THROW(client.add_counter_set("Set", 0), std::invalid_argument);
  for (const Counter& wrong : std::vector<Counter>{{.category = "Npu", .name = "a_b"},
                                                   {.category = "N pu", .name = "c"},
                                                   {.category = "Npu", .name = "c", .multiplier = 0},
                                                   {.category = "Npu", .name = "c", .device = "GPU"},
                                                   {.category = "Npu", .name = "c", .per_core = true},
                                                   {.category = "Npu", .name = "c", .width = 65},
                                                   {.category = "Npu"}})
    EXPECT_THROW(client.add_counter(wrong), std::invalid_argument) << wrong.name;
  EXPECT_EQ(client.add_counter({.category = "Npu", .name = "c"}), 1);
  EXPECT_THROW(client.add_network("net", {}, {.hertz = 1}), std::invalid_argument);
  Inference without_clock(client, client.add_network("net", {{"a", "Npu"}}));
  EXPECT_THROW(without_clock.add_device_layer(0, 1, 2), std::invalid_argument);
  EXPECT_THROW(client.start(), std::invalid_argument);
  EXPECT_THROW(client.start([](CounterId /*counter*/, std::uint32_t /*core*/) { return 0; }), std::invalid_argument);

  gatord_client* in_c = gatord_create(nullptr);
  EXPECT_EQ(gatord_add_device(in_c, nullptr, 1), -1);
  EXPECT_THAT(gatord_error(), testing::HasSubstr("needs a name"));
  EXPECT_EQ(gatord_add_counter(in_c, nullptr), -1);
  EXPECT_EQ(gatord_add_network(in_c, "net", nullptr, 2), -1);
  gatord_destroy(in_c);
}

TEST(AgentLibrary, AForkedChildNeitherHangsNorDisturbsItsParent) {
  mock::MockServer server;
  std::optional<Client> client(Options{.address = server.address(), .stop_timeout = 60s});
  const NetworkId network = client->add_network("net", {{"a", "Npu"}});
  client->start();
  ASSERT_TRUE(comes_true([&] { return client->statistics().connected; }));
  const pid_t child = ::fork();
  if (child == 0) {
    client.reset();
    ::_exit(0);
  }
  int status = 1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  infer(*client, network);
  client.reset();
  EXPECT_THAT(server.stop(), Satisfies("inferences == 1"));
}

}  // namespace
}  // namespace gatord::agent
