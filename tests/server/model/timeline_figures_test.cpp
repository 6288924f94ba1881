#include "server/model/timeline_figures.hpp"

#include <gmock/gmock.h>

#include "server/model/agent_model.hpp"

namespace gatord::model {
namespace {

class TimelineFiguresTest : public testing::Test {
 protected:
  using Index = TimelineFigures::Index;

  Index load(std::initializer_list<const char*> names) {
    const Index network = *timeline.add_network();
    for (const char* name : names) {
      const Index layer = *timeline.add_layer();
      timeline.name_layer(layer, name);
      timeline.place_layer(layer, network);
    }
    timeline.place_newest(true);
    return network;
  }

  /// Runs the layers one after the other, for these times.
  void infer(Index network, const std::vector<std::uint64_t>& times, const char* backend = "Cpu") {
    const std::uint64_t inference = timeline.begin_inference(network);
    std::uint64_t now = 0;
    for (std::size_t i = 0; i < times.size(); ++i) {
      timeline.add_execution(timeline.layers_of(network)[i], timeline.backend(backend),
                             {now, now + times[i], 0, inference});
      now += times[i];
    }
    timeline.add_inference(network, {0, now, 0, inference});
  }

  AgentModel model{{.limits = {.max_entities = 256}}};
  TimelineFigures& timeline = model.timeline;
};

TEST_F(TimelineFiguresTest, LayersComeSlowestFirstWithTheirShareOfTheirNetwork) {
  const Index first = load({"pool", "conv"});
  const Index second = load({"conv"});
  infer(first, {10, 20});
  infer(first, {10, 40}, "Npu");
  infer(second, {5});
  const mock::Agent agent = model.snapshot();
  const std::vector<mock::Layer>& layers = agent.timeline.layers;
  ASSERT_EQ(layers.size(), 3U);
  EXPECT_EQ(layers[0].name, "conv");
  EXPECT_EQ(layers[0].position, 2U);
  EXPECT_EQ(layers[0].executions.total_ns, 60U);
  EXPECT_EQ(layers[0].share, 0.75);
  EXPECT_EQ(layers[0].backends_text(), "Cpu+Npu");
  EXPECT_EQ(layers[2].network, 2U);
  EXPECT_EQ(layers[2].share, 1);
  EXPECT_EQ(agent.find_layer("conv")->total_ns, 65U);
  EXPECT_EQ(agent.timeline.networks.at(0).inferences.total_ns, 80U);
  EXPECT_EQ(agent.timeline.inferences.count, 3U);
}

TEST_F(TimelineFiguresTest, ReloadsCountTogetherAndKeepTheirOwnTimes) {
  const Index first = load({"conv"});
  infer(first, {10});
  timeline.end_network(first);
  infer(load({"conv"}), {30});
  const mock::Timeline seen = model.snapshot().timeline;
  ASSERT_EQ(seen.networks.size(), 1U);
  EXPECT_EQ(seen.networks[0].loads, 2U);
  ASSERT_EQ(seen.layers.size(), 1U);
  EXPECT_EQ(seen.layers[0].executions.total_ns, 40U);
  ASSERT_EQ(seen.layers[0].loads.size(), 2U);
  EXPECT_EQ(seen.layers[0].loads[1].total_ns, 30U);
}

TEST_F(TimelineFiguresTest, UnnamedLayersAreNumberedAndAlsoTakenTogether) {
  infer(load({"<Unnamed>", "conv", "<Unnamed>"}), {1, 2, 4});
  const mock::Agent agent = model.snapshot();
  EXPECT_EQ(agent.find_layer("<Unnamed> #3")->total_ns, 4U);
  EXPECT_EQ(agent.find_layer("<Unnamed>")->total_ns, 5U);
}

TEST_F(TimelineFiguresTest, AnAsynchronousNetworkHasNoInferenceTimesAndDoubtsLayersThatAreMissing) {
  const Index network = load({"first", "last"});
  timeline.mark_asynchronous(network);
  infer(network, {10});
  const mock::Agent seen = model.snapshot();
  EXPECT_EQ(seen.timeline.inferences.count, 1U);
  EXPECT_EQ(seen.timeline.inferences.total_ns, 0U);
  EXPECT_TRUE(seen.trust(mock::Gap::Figures::layers, "first"));
  EXPECT_FALSE(seen.trust(mock::Gap::Figures::layers, "last"));
}

TEST_F(TimelineFiguresTest, ALayerPastTheLimitIsRefusedAndLeavesAGap) {
  for (int i = 0; i < 256; ++i) ASSERT_TRUE(timeline.add_layer());
  EXPECT_TRUE(model.snapshot().trust(mock::Gap::Figures::layers));
  EXPECT_FALSE(timeline.add_layer());
  EXPECT_FALSE(model.snapshot().trust(mock::Gap::Figures::layers));
}

}  // namespace
}  // namespace gatord::model
