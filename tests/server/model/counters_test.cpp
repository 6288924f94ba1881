// The series of an agent's model, and the counters that they add up to.

#include <gmock/gmock.h>

#include "server/model/agent_model.hpp"
#include "server/script/conditions/counter_figures.hpp"

namespace gatord::model {
namespace {

using script::counter_figures;
using script::CounterFigures;

protocol::Directory directory_with(std::vector<protocol::Counter> counters) {
  return {.devices = {{100, "Left", 2}, {101, "Right", 1}}, .categories = {{"Npu", std::move(counters)}}};
}

class SeriesTest : public testing::Test {
 protected:
  /// One capture for each value, 10 ns apart. The UID's series is started if it has none.
  void sample(protocol::Uid uid, std::initializer_list<std::uint32_t> values) {
    for (const std::uint32_t value : values) {
      ++captures;
      const std::vector<SeriesState>& states = model.series.states();
      auto position = static_cast<std::uint32_t>(std::ranges::find(states, uid, &SeriesState::uid) - states.begin());
      if (position == states.size()) position = model.series.start(uid, {value, 10 * captures});
      const Totals totals{value, value, value, value};
      const Batch batch{1, captures, 10 * captures};
      model.series.add(position, totals, batch);
      model.series.add_to_history(position, totals, batch);
    }
  }

  AgentModel model{{.history_points = 8, .history_budget = 1000}};
  std::uint64_t captures = 0;
};

TEST_F(SeriesTest, ACounterIsScaledAndSummedOverItsCores) {
  model.set_directory(directory_with({{.uid = 4, .max_uid = 5, .name = "Busy", .multiplier = 0.5}}));
  sample(5, {10, 30});
  sample(4, {8, 2, 6});
  const mock::Agent agent = model.snapshot();
  ASSERT_EQ(agent.series.size(), 2U);
  EXPECT_EQ(agent.series[0].raw_sum, 16U);
  EXPECT_EQ(agent.series[1].core, 1U);

  const CounterFigures all = counter_figures(agent).at(0);
  EXPECT_EQ(all.samples, 5U);
  EXPECT_EQ(all.total, 28);
  EXPECT_EQ(all.min, 1);
  EXPECT_EQ(all.max, 15);
  EXPECT_EQ(all.last, 3);
  // The first sample of a delta is left out of its rate.
  EXPECT_EQ(all.stretch_by_core.at(0).change, 4);
  EXPECT_EQ(all.stretch_by_core.at(0).ns, 20);
  EXPECT_EQ(counter_figures(agent, 1).at(0).total, 20);
}

TEST_F(SeriesTest, ASeriesFollowsItsCounterToAnotherUid) {
  model.set_directory(directory_with({{1, 1, "Busy"}, {2, 2, "Gone"}}));
  sample(1, {5});
  sample(2, {100});
  model.set_directory(directory_with({{1, 1, "New"}, {2, 2, "Busy"}}));
  sample(2, {7});
  const mock::Agent agent = model.snapshot();
  EXPECT_EQ(agent.count_finding("directory-changed"), 1U);
  EXPECT_EQ(agent.find_series("Busy")->raw_sum, 12U);
  EXPECT_EQ(agent.find_series("Busy")->uid, 2);
  EXPECT_EQ(agent.find_series("Gone")->raw_sum, 100U);
  EXPECT_TRUE(agent.find_series("Gone")->replaced);
  EXPECT_EQ(agent.find_series("New"), nullptr);
}

TEST_F(SeriesTest, ACounterWithOtherUnitsHasChangedItsMeaning) {
  model.set_directory(directory_with({{.uid = 1, .max_uid = 1, .name = "Power", .units = "mW"}}));
  sample(1, {5});
  model.set_directory(directory_with({{.uid = 1, .max_uid = 1, .name = "Power", .units = "W"}}));
  sample(1, {7});
  const std::vector<CounterFigures> counters = counter_figures(model.snapshot());
  ASSERT_EQ(counters.size(), 1U);
  EXPECT_EQ(counters[0].samples, 2U);
  EXPECT_FALSE(model.snapshot().trust(mock::Gap::Figures::counter_values, "Power", "Npu"));
}

TEST_F(SeriesTest, AFullHistoryIsHalvedAndKeepsItsPeaks) {
  model.set_directory(directory_with({{1, 1, "Busy"}}));
  sample(1, {1, 2, 99, 4, 5, 6, 7, 8, 9});
  const std::vector<mock::HistoryPoint> history = model.snapshot().series.at(0).history;
  ASSERT_EQ(history.size(), 5U);
  EXPECT_EQ(history[1].samples, 2U);
  EXPECT_EQ(history[1].raw_sum, 103U);
  EXPECT_EQ(history[1].raw_min, 4U);
  EXPECT_EQ(history[1].raw_max, 99U);
  EXPECT_EQ(history[1].timestamp_ns, 40U);
  EXPECT_EQ(history[4].samples, 1U);
}

TEST(CounterDescriptions, CountersOfOneNameAreToldApartByTheirDevice) {
  const CounterDescriptions descriptions(std::make_shared<const protocol::Directory>(
      directory_with({{.uid = 1, .max_uid = 1, .name = "Busy", .device_uid = 100},
                      {.uid = 2, .max_uid = 2, .name = "Busy", .device_uid = 101},
                      {.uid = 3, .max_uid = 3, .name = "Idle", .device_uid = 101}})));
  EXPECT_EQ(descriptions.of(1).label(), "Busy (Left)");
  EXPECT_EQ(descriptions.of(2).label(), "Busy (Right)");
  EXPECT_EQ(descriptions.of(3).label(), "Idle");
}

TEST(DirectoryPool, SharesEqualDirectoriesAndKeepsNoneAlive) {
  DirectoryPool pool;
  auto first = pool.share(directory_with({{1, 1, "Busy"}}));
  EXPECT_EQ(pool.share(directory_with({{1, 1, "Busy"}})), first);
  EXPECT_NE(pool.share(directory_with({{1, 1, "Idle"}})), first);
  const std::weak_ptr<const protocol::Directory> watched = first;
  first.reset();
  EXPECT_TRUE(watched.expired());
}

}  // namespace
}  // namespace gatord::model
