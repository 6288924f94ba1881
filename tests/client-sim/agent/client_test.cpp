#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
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
        inference.add_layer(1, start, start + 1'000'000'000);
      }
    });
  }
  threads.clear();
  client.stop();
  const mock::Snapshot last = server.stop();
  for (const char* condition : {"counter Jobs total == 2000", "inferences == 2000", "layer a executions == 2000",
                                "layer b min >= 999ms", "inferences min >= 999ms", "warnings == 0", "gatord accepts"})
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
  EXPECT_THAT(last, Satisfies("warnings == 0"));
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
                                                   {.category = "Npu"}})
    EXPECT_THROW(client.add_counter(wrong), std::invalid_argument) << wrong.name;
  EXPECT_EQ(client.add_counter({.category = "Npu", .name = "c"}), 1);
  EXPECT_THROW(client.start(), std::invalid_argument);
  EXPECT_THROW(client.start([](CounterId /*counter*/, std::uint32_t /*core*/) { return 0; }), std::invalid_argument);

  gatord_client* in_c = gatord_create(nullptr);
  EXPECT_EQ(gatord_add_device(in_c, nullptr, 1), -1);
  EXPECT_THAT(gatord_error(), testing::HasSubstr("needs a name"));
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
