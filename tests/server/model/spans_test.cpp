#include <fmt/format.h>
#include <gmock/gmock.h>

#include "server/model/agent_model.hpp"
#include "server/model/spans/span_tracker.hpp"

namespace gatord::model {
namespace {

class SpanTrackerTest : public testing::Test {
 protected:
  SpanTracker::Id begin(const std::string& text, std::int64_t time) { return tracker.begin(text, 0, time).id; }

  /// Such as "frame/physics 40 40", with the whole and the own time.
  std::vector<std::string> groups() {
    tracker.finish();
    const mock::Timeline timeline = model.snapshot().timeline;
    std::vector<std::string> lines;
    for (const mock::SpanGroup& group : timeline.span_groups) {
      std::string path;
      for (const std::uint32_t parent : group.parents) path += timeline.span_names[parent].name + '/';
      lines.push_back(
          fmt::format("{}{} {} {}", path, timeline.other_spans[group.span].name, group.timing.total_ns, group.own_ns));
    }
    return lines;
  }

  AgentModel model{{.limits = {.max_entities = 1024}}};
  SpanTable& table = model.spans();
  SpanTracker tracker{table, 1};
};

TEST_F(SpanTrackerTest, OwnTimeLeavesOutTheSpansInside) {
  const auto a = begin("a", 0);
  const auto b = begin("b", 10);
  tracker.end(begin("c", 20), 25);
  tracker.end(b, 50);
  tracker.end(begin("c", 60), 70);
  tracker.end(a, 100);
  EXPECT_THAT(groups(), testing::UnorderedElementsAre("a 100 50", "a/b 40 35", "a/b/c 5 5", "a/c 10 10"));
}

TEST_F(SpanTrackerTest, SpansThatOnlyOverlapAreSiblingsAndCoverTheirParentOnce) {
  const auto all = begin("all", 0);
  const auto a = begin("a", 10);
  const auto b = begin("b", 40);
  tracker.end(a, 60);
  tracker.end(b, 90);
  tracker.end(all, 100);
  EXPECT_THAT(groups(), testing::UnorderedElementsAre("all 100 20", "all/a 50 50", "all/b 50 50"));
}

TEST_F(SpanTrackerTest, ASpanThatEndsJustAfterItsParentsStaysInside) {
  const auto a = begin("a", 0);
  const auto b = begin("b", 100);
  const auto c = begin("c", 300);
  tracker.end(a, 1000);
  tracker.end(b, 1001);
  tracker.end(c, 1002);
  EXPECT_THAT(groups(), testing::UnorderedElementsAre("a 1000 100", "a/b 901 200", "a/b/c 702 702"));
}

TEST_F(SpanTrackerTest, AnInterruptedSpanIsAParentOnlyIfItHadNotEnded) {
  for (const bool had_ended : {false, true}) {
    const auto all = begin(had_ended ? "steps" : "scopes", 0);
    const auto a = begin("a", 10);
    const SpanTable::Index guess = table.add_guess();
    tracker.interrupt(a, 20, guess);
    tracker.end(begin("b", 20), 50);
    table.settle(guess, had_ended);
    tracker.settle(a, had_ended);
    if (!had_ended) tracker.end(a, 80);
    tracker.end(all, 100);
  }
  EXPECT_THAT(groups(), testing::UnorderedElementsAre("scopes 100 30", "scopes/a 70 40", "scopes/a/b 30 30",
                                                      "steps 100 60", "steps/a 10 10", "steps/b 30 30"));
}

TEST_F(SpanTrackerTest, RecursionOfAnyDepthAddsOneLevel) {
  std::vector<SpanTracker::Id> calls(100);
  for (std::size_t i = 0; i < calls.size(); ++i) calls[i] = begin("f", static_cast<std::int64_t>(i));
  for (std::size_t i = 0; i < calls.size(); ++i) tracker.end(calls[99 - i], static_cast<std::int64_t>(100 + i));
  EXPECT_THAT(groups(), testing::ElementsAre("f 199 2", "f/f 9801 197"));
}

TEST_F(SpanTrackerTest, AFullTableGivesUpThreadsAndKeepsTheFiguresOfEachName) {
  for (std::uint64_t thread = 0; thread < 5000; ++thread) {
    const Place place{Span::Kind::other, thread};
    table.add(table.find("work", place), place, {0, 2});
  }
  EXPECT_LT(table.size(), 512U);
  EXPECT_THAT(groups(), testing::ElementsAre("work 10000 10000"));
  EXPECT_FALSE(model.snapshot().trust(mock::Gap::Figures::span_threads));
  EXPECT_TRUE(model.snapshot().trust(mock::Gap::Figures::span_parents));
}

TEST_F(SpanTrackerTest, AFamilyIsFoldedWholeOnceSevenEighthsOfTheNamesAreUsed) {
  for (int i = 0; i < 900; ++i) tracker.end(begin("step " + std::to_string(i), 0), 2);
  const std::vector<mock::NamedTiming> spans = model.snapshot().timeline.other_spans;
  ASSERT_EQ(spans.size(), 1U);
  EXPECT_EQ(spans[0].name, "step #");
  EXPECT_TRUE(spans[0].folded);
  EXPECT_EQ(spans[0].timing.total_ns, 1800U);
}

TEST(Markers, TooManyNamesThatDifferInNumbersAreAllFolded) {
  AgentModel model;
  for (int i = 0; i < 1024; ++i) model.markers().add("token " + std::to_string(i), 1, 10L * i);
  EXPECT_EQ(model.snapshot().annotations.markers.size(), 1024U);
  model.markers().add("token 1024", 1, 10'240);
  model.markers().add("token 0", 1, 10'270);
  const std::vector<mock::Marker> markers = model.snapshot().annotations.markers;
  ASSERT_EQ(markers.size(), 1U);
  EXPECT_EQ(markers[0].name, "token #");
  EXPECT_EQ(markers[0].count, 1026U);
  EXPECT_TRUE(markers[0].folded);
  EXPECT_EQ(markers[0].gaps.min_ns, 10U);
  EXPECT_EQ(markers[0].gaps.max_ns, 30U);
}

TEST(Markers, TheGapsOfSeveralThreadsGoByTimeForAsLongAsAllTimesAreKept) {
  AgentModel model({.limits = {.max_entities = 16}});
  for (const std::int64_t time : {100, 300}) model.markers().add("m", 1, time);
  for (const std::int64_t time : {0, 130}) model.markers().add("m", 2, time);
  mock::Marker marker = model.snapshot().annotations.markers.at(0);
  EXPECT_EQ(marker.first_gap_ns(), 100);
  EXPECT_EQ(marker.gaps.min_ns, 30U);
  EXPECT_EQ(marker.gaps.max_ns, 170U);
  for (std::int64_t time = 400; time < 1700; time += 100) model.markers().add("m", 1, time);
  marker = model.snapshot().annotations.markers.at(0);
  EXPECT_EQ(marker.period_ns(), 100);
  EXPECT_EQ(marker.gaps.count, 0U);
}

TEST(Trust, AFigureSharesTheDoubtsOfThoseThatItIsMadeOf) {
  using enum mock::Gap::Figures;
  const mock::Agent agent{
      .gaps = {{counter_sums, "too large", {{"busy", "Npu"}}}, {counter_totals, "gauges", {{"", "Driver"}}}}};
  EXPECT_EQ(agent.trust(counter_totals, "busy", "Npu").doubt, "too large");
  EXPECT_EQ(agent.trust(counter_totals, "busy", "Driver").doubt, "gauges");
  EXPECT_TRUE(agent.trust(counter_values, "busy", "Npu"));
  EXPECT_TRUE(agent.trust(counter_totals, "idle", "Npu"));
  EXPECT_TRUE(agent.trust(counter_sums, "busy", "Driver"));
}

}  // namespace
}  // namespace gatord::model
