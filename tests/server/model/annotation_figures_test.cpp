#include "server/model/annotations/annotation_figures.hpp"

#include <gmock/gmock.h>

#include "server/model/agent_model.hpp"

namespace gatord::model {
namespace {

class AnnotationFiguresTest : public testing::Test {
 protected:
  AgentModel model;
  AnnotationFigures& figures = model.annotations();
};

TEST_F(AnnotationFiguresTest, ASpanThatEndsBeforeItStartsIsRefused) {
  EXPECT_TRUE(figures.add_span(figures.channel_span("draw"), -5, 20));
  EXPECT_FALSE(figures.add_span(figures.channel_span("draw"), 30, 29));
  const mock::Agent agent = model.snapshot();
  EXPECT_EQ(agent.speaks, mock::Protocol::annotate);
  EXPECT_EQ(agent.timeline.other_spans.at(0).timing.total_ns, 25U);
  EXPECT_EQ(agent.count_finding("end-before-start"), 1U);
}

TEST_F(AnnotationFiguresTest, JobsArePairedByTimeAndNotByArrival) {
  figures.stop_job(1, 7, 50);
  figures.stop_job(1, 7, 130);
  figures.start_job(1, 7, 0, 100, "copy", 1);
  figures.start_job(1, 7, 0, 10, "copy", 1);
  figures.start_job(1, 8, 0, 20, "copy", 1);
  const mock::Timeline seen = model.snapshot().timeline;
  EXPECT_EQ(seen.other_spans.at(0).timing.min_ns, 30U);
  EXPECT_EQ(seen.other_spans.at(0).timing.max_ns, 40U);
  EXPECT_EQ(seen.open_spans, 1U);
}

TEST_F(AnnotationFiguresTest, TooManyNamesThatDifferInNumbersAreAllFolded) {
  for (int i = 0; i < 1024; ++i) figures.add_marker("token " + std::to_string(i));
  EXPECT_EQ(model.snapshot().annotations.markers.size(), 1024U);
  figures.add_marker("token 1024");
  figures.add_marker("token 0");
  const std::vector<mock::Marker> markers = model.snapshot().annotations.markers;
  ASSERT_EQ(markers.size(), 1U);
  EXPECT_EQ(markers[0].name, "token #");
  EXPECT_EQ(markers[0].count, 1026U);
  EXPECT_TRUE(markers[0].folded);
}

TEST_F(AnnotationFiguresTest, ValuesMayComeBeforeTheirDeclarationAndOutOfOrder) {
  figures.counters.add(9, 0, 300, -40);
  figures.counters.declare(9, {.title = "Board", .name = "Heat", .modifier = 10});
  figures.counters.add(9, 0, 100, 15);
  const mock::Series series = model.snapshot().series.at(0);
  EXPECT_EQ(series.name, "Heat");
  EXPECT_EQ(series.total(), -2.5);
  EXPECT_EQ(series.max(), 1.5);
  EXPECT_EQ(series.last(), -4);
}

TEST_F(AnnotationFiguresTest, ASumIsSaturatedOnlyWhileItDoesNotFit) {
  figures.counters.add(1, 0, 1, INT64_MAX);
  figures.counters.add(1, 0, 2, 5);
  EXPECT_TRUE(model.snapshot().series.at(0).scaled().saturated);
  figures.counters.add(1, 0, 3, -6);
  const mock::SignedValues values = *model.snapshot().series.at(0).signed_values;
  EXPECT_FALSE(values.saturated);
  EXPECT_EQ(values.sum, INT64_MAX - 1);
}

}  // namespace
}  // namespace gatord::model
