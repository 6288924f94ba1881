#include <map>
#include <random>

#include <gmock/gmock.h>

#include "tests/helpers/streams.hpp"

namespace gatord::ingest {
namespace {

using protocol::Guid;
using testing::ElementsAre;
using testing::IsEmpty;
using testing_support::codes_of;

class TimelineTest : public testing::Test {
 protected:
  TimelineTest() {
    builder.send_declarations();
    builder.send_well_known_labels();
    builder.declare_network(network);
  }

  Guid add_layer(const std::string& name) {
    const Guid layer = builder.new_guid();
    builder.declare_layer(layer, network, name);
    return layer;
  }
  Guid add_workload(Guid layer, std::string_view backend = "Cpu") {
    const Guid workload = builder.new_guid();
    builder.declare_workload(workload, layer, backend);
    return workload;
  }
  void execute(Guid workload, std::uint64_t duration) {
    builder.end(builder.begin_execution(workload, {}, 1000, 1), 1000 + duration, 1);
  }

  mock::Agent result(const mock::Limits& limits = {}) {
    builder.flush(stream);
    return testing_support::profile_of(stream, {.limits = limits});
  }

  using Totals = std::map<std::string, std::pair<std::uint64_t, std::uint64_t>>;
  static Totals totals_of(const mock::Agent& agent) {
    Totals totals;
    for (const auto& layer : agent.timeline.layers_by_name)
      totals[layer.name] = {layer.timing.count, layer.timing.total_ns};
    return totals;
  }

  protocol::Buffer stream = synthetic::introduction(0);
  protocol::TimelineBuilder builder;
  Guid network = builder.new_guid();  ///< GUID 0.
};

TEST_F(TimelineTest, LateActivationGivesEachWorkloadItsOwnLayerAgainAndAgain) {
  const std::vector<Guid> layers{builder.new_guid(), builder.new_guid(), builder.new_guid()};
  const std::vector<Guid> workloads{builder.new_guid(), builder.new_guid(), builder.new_guid()};
  for (int activation = 0; activation < 3; ++activation) {
    builder.declare_network(network);
    for (std::size_t i = 0; i < layers.size(); ++i) {
      builder.declare_layer(layers[i], network, "L" + std::to_string(i));
      for (std::size_t k = 0; k < workloads.size(); ++k)
        builder.declare_workload(workloads[k], layers[i], k == 2 ? "Gpu" : "Cpu");
      // The application does not wait for the listing to end.
      for (std::size_t k = 0; k < workloads.size(); ++k) execute(workloads[k], 10 * (k + 1));
    }
  }
  const mock::Agent agent = result();
  EXPECT_EQ(totals_of(agent), (Totals{{"L0", {9, 90}}, {"L1", {9, 180}}, {"L2", {9, 270}}}));
  EXPECT_EQ(agent.timeline.layers.at(0).backends_text(), "Gpu");
  EXPECT_THAT(codes_of(agent), ElementsAre("late-activation"));
}

TEST_F(TimelineTest, ReactivationLeavesAKnownNetworkAlone) {
  builder.announce_load(network, 1, 1, 1);
  const std::vector<Guid> layers{add_layer("a"), add_layer("b")};
  const std::vector<Guid> workloads{add_workload(layers[0]), add_workload(layers[1])};
  for (const Guid layer : layers) {
    for (const Guid workload : workloads) builder.declare_workload(workload, layer, "Cpu");
  }
  execute(workloads[0], 1);
  execute(workloads[1], 2);
  EXPECT_EQ(totals_of(result()), (Totals{{"a", {1, 1}}, {"b", {1, 2}}}));
}

TEST_F(TimelineTest, ALayerCanHaveSeveralWorkloads) {
  const Guid layer = add_layer("split");
  const std::vector<Guid> workloads{add_workload(layer, "Cpu"), add_workload(layer, "Gpu")};
  for (const Guid workload : workloads) execute(workload, 5);
  const mock::Agent agent = result();
  EXPECT_EQ(totals_of(agent), (Totals{{"split", {2, 10}}}));
  EXPECT_EQ(agent.timeline.layers.at(0).backends_text(), "Cpu+Gpu");
  EXPECT_THAT(agent.findings, IsEmpty());
}

TEST_F(TimelineTest, EqualNamesInTwoNetworksStayApart) {
  execute(add_workload(add_layer("conv")), 5);
  builder.declare_network(network = builder.new_guid());
  execute(add_workload(add_layer("conv")), 7);
  const mock::Agent agent = result();
  ASSERT_EQ(agent.timeline.layers.size(), 2U);
  EXPECT_EQ(std::pair(agent.timeline.layers[1].network, agent.timeline.layers[1].executions.total_ns),
            std::pair(2U, std::uint64_t{7}));
  EXPECT_EQ(totals_of(agent), (Totals{{"conv", {2, 12}}}));
}

TEST_F(TimelineTest, OverlappingInferencesWithNewWorkloadsFitInASmallTable) {
  constexpr std::uint64_t threads = 100;
  const Guid input = add_layer("input");
  for (int round = 0; round < 50; ++round) {
    std::vector<Guid> workloads;
    std::vector<Guid> open;
    workloads.reserve(threads);
    for (std::uint64_t thread = 0; thread < threads; ++thread) workloads.push_back(add_workload(input));
    for (std::uint64_t thread = 0; thread < threads; ++thread) {
      open.push_back(builder.begin_inference(network, 100, thread));
      open.push_back(builder.begin_execution(workloads[thread], open.back(), 100, thread));
    }
    for (const Guid span : open) builder.end(span, 103, 0);
  }
  const mock::Agent agent = result({.max_entities = 400});
  EXPECT_EQ(totals_of(agent), (Totals{{"input", {5000, 15000}}}));
  EXPECT_EQ(agent.timeline.inferences.count, 5000U);
  EXPECT_THAT(codes_of(agent), IsEmpty());
}

TEST_F(TimelineTest, SpansThatNeverEndCostTheOthersNothing) {
  const Guid workload = add_workload(add_layer("a"));
  for (int i = 0; i < 1000; ++i) {
    builder.begin_execution(workload, {}, 1, 1);
    execute(workload, 2);
  }
  const mock::Agent agent = result({.max_entities = 64});
  EXPECT_EQ(totals_of(agent), (Totals{{"a", {1000, 2000}}}));
  EXPECT_EQ(agent.timeline.unfinished_spans, 1000U);
  EXPECT_THAT(codes_of(agent), ElementsAre("timeline-limit", "unfinished-span"));
}

TEST_F(TimelineTest, MessagesMayComeInAnyOrder) {
  const std::vector<Guid> workloads{add_workload(add_layer("a")), add_workload(add_layer("b"))};
  for (std::uint64_t i = 0; i < 4; ++i) {
    const Guid inference = builder.begin_inference(network, 100 * i, 1);
    for (const Guid workload : workloads)
      builder.end(builder.begin_execution(workload, inference, 100 * i, 1), 100 * i + 10 + i, 1);
    builder.end(inference, 100 * i + 50, 1);
  }
  protocol::Buffer built;
  builder.flush(built);
  std::vector<protocol::Message> messages;
  protocol::Framer framer(protocol::ByteOrder::little);
  protocol::Bytes input = built;
  for (protocol::Packet packet; framer.next(input, packet);) {
    if (packet.kind() != protocol::PacketKind::timeline_messages) continue;
    protocol::MessageReader(protocol::standard_declarations()).read(packet, [&]<class T>(const T& message) {
      if constexpr (!std::is_same_v<T, protocol::ForeignMessage>) messages.emplace_back(message);
    });
  }
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::shuffle(messages.begin(), messages.end(), std::mt19937(seed));
    protocol::Buffer shuffled = stream;
    protocol::Writer out(shuffled);
    encode(out, protocol::standard_declarations());
    for (const protocol::Message& message : messages)
      write_packet(out, protocol::PacketKind::timeline_messages, [&] { encode(out, message); });
    const mock::Agent agent = testing_support::profile_of(shuffled);
    ASSERT_EQ(totals_of(agent), (Totals{{"a", {4, 46}}, {"b", {4, 46}}})) << "seed " << seed;
    ASSERT_EQ(agent.timeline.inferences.total_ns, 200U) << "seed " << seed;
    ASSERT_THAT(codes_of(agent), IsEmpty()) << "seed " << seed;
  }
}

TEST(Encoders, TheirDefaultsMakeAStreamThatGatordKeeps) {
  protocol::Buffer stream;
  protocol::Writer out(stream);
  encode(out, protocol::Metadata{});
  encode(out, protocol::Directory{});
  encode(out, protocol::Directory{.categories = {{.name = "C", .counters = {{.name = "c"}}}}});
  encode(out, protocol::PeriodicSelection{});
  protocol::TimelineBuilder builder;
  builder.send_declarations();
  builder.send_well_known_labels();
  builder.flush(stream);
  const mock::Agent agent = testing_support::profile_of(stream);
  EXPECT_TRUE(agent.gatord.accepts) << agent.gatord.reason;
  EXPECT_THAT(agent.faults, IsEmpty());
}

TEST(Dialects, TheSimulatorsOwnAreRecognizedAndGiveTheSameFigures) {
  for (const std::string release : {"19.11", "20.02", "20.05-early", "20.05", "20.08", "21.08"}) {
    const sim::Scenario scenario = sim::parse_scenario("dialect = '" + release + R"('
      category = [{name = "C", counter = [{name = "c", value = 3}]}]
      network = [{interval = "10ms", inferences = 4, layer = [{name = "in", kind = "input", time = "1us"}, {name = "name", time = "2us"}]}])",
                                                       "test");
    const mock::Agent agent = testing_support::profile_of(synthetic::play(scenario, std::chrono::milliseconds(100)));
    EXPECT_EQ(agent.release, release.substr(0, 5));
    EXPECT_EQ(agent.dialect, release == "21.08" ? "20.08" : release);
    EXPECT_EQ(agent.series.at(0).raw_sum, 3U * (10 + 20)) << release;
    EXPECT_EQ(agent.timeline.inferences.total_ns, release == "19.11" ? 0U : 12000U) << release;
    EXPECT_EQ(agent.find_layer("name") != nullptr ? agent.find_layer("name")->total_ns : 0,
              release == "19.11" ? 0U : 8000U)
        << release;
    EXPECT_THAT(codes_of(agent), IsEmpty()) << release;
  }
}

}  // namespace
}  // namespace gatord::ingest
