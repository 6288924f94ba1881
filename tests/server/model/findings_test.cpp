#include "server/model/findings.hpp"

#include <gmock/gmock.h>

#include "server/model/jobs.hpp"

namespace gatord::model {
namespace {

using protocol::Code;

mock::Agent agent_with(const Findings& findings) {
  mock::Agent agent;
  findings.describe(agent);
  return agent;
}

TEST(Findings, RepeatsOfACodeAndAFieldAreCounted) {
  Findings findings(10);
  findings.enter_packet(40);
  findings.add({Code::unknown_packet, 44, "id", "first"});
  findings.enter_packet(80);
  findings.add({Code::unknown_packet, 84, "id", "second"}, 2);
  findings.add({Code::unknown_packet, 88, "family"});
  const mock::Agent agent = agent_with(findings);
  ASSERT_EQ(agent.findings.size(), 2U);
  EXPECT_EQ(agent.findings[0].count, 3U);
  EXPECT_EQ(agent.findings[0].packet_offset, 40U);
  EXPECT_EQ(agent.findings[0].problem.seen, "first");
  EXPECT_EQ(agent.count_finding("unknown-packet"), 4U);
  EXPECT_EQ(findings.listed_after(1).size(), 1U);
}

TEST(Findings, AFullListMakesRoomForAnErrorAndStillCountsAll) {
  Findings findings(1);
  findings.add({Code::unpaired_job}, 2);
  findings.add({Code::directory_changed});
  findings.add({Code::truncated_stream});
  findings.add({Code::bad_magic});
  const mock::Agent agent = agent_with(findings);
  ASSERT_EQ(agent.findings.size(), 1U);
  EXPECT_EQ(agent.findings[0].problem.code, Code::truncated_stream);
  EXPECT_EQ(agent.findings_dropped, 4U);
  EXPECT_EQ(agent.warnings, 3U);
  EXPECT_EQ(agent.errors, 2U);
  EXPECT_EQ(agent.faults.size(), 2U);
}

TEST(Findings, AWarningIsAFaultOnlyIfItLosesData) {
  Findings findings(10);
  findings.add({Code::directory_changed});
  findings.add_timeline_limit("layers", 16, {Findings::Figures::layers});
  findings.add_gap({Findings::Figures::layers, "a later reason"});
  const mock::Agent agent = agent_with(findings);
  ASSERT_EQ(agent.faults.size(), 1U);
  EXPECT_EQ(agent.faults[0].problem.code, Code::timeline_limit);
  ASSERT_EQ(agent.gaps.size(), 1U);
  EXPECT_EQ(agent.gaps[0].reason, "the timeline holds more than the limit (timeline-limit)");
}

class JobTrackerTest : public testing::Test {
 protected:
  /// With one sample, of UID 7.
  void capture(protocol::JobPhase phase, std::uint64_t object_id, std::uint64_t ns, std::uint8_t value = 0) {
    const protocol::Buffer sample{7, 0, value, 0, 0, 0};
    jobs.add({ns, protocol::JobMark{phase, object_id}, sample}, findings);
  }

  static constexpr auto before = protocol::JobPhase::before;
  static constexpr auto after = protocol::JobPhase::after;
  Findings findings{10};
  JobTracker jobs;
};

TEST_F(JobTrackerTest, PairsOverlappingJobsByTheirObject) {
  capture(before, 1, 100, 5);
  capture(before, 2, 110, 6);
  capture(after, 2, 130, 8);
  capture(after, 1, 170, 9);
  const mock::Jobs seen = jobs.snapshot();
  EXPECT_EQ(seen.paired, 2U);
  EXPECT_EQ(seen.durations.min_ns, 20U);
  EXPECT_EQ(seen.durations.max_ns, 70U);
  ASSERT_EQ(seen.recent.size(), 2U);
  EXPECT_EQ(seen.recent[1].object_id, 1U);
  EXPECT_EQ(seen.recent[1].values.at(0).before, 5U);
  EXPECT_EQ(seen.recent[1].values.at(0).after, 9U);
}

TEST_F(JobTrackerTest, CountsEachCaptureWithoutAPartner) {
  capture(after, 1, 10);
  capture(before, 2, 20);
  capture(before, 2, 30);
  jobs.abandon_open(findings);
  EXPECT_EQ(jobs.snapshot().paired, 0U);
  EXPECT_EQ(jobs.snapshot().unpaired, 3U);
  EXPECT_EQ(agent_with(findings).count_finding("unpaired-job"), 3U);
}

TEST_F(JobTrackerTest, AJobThatEndsBeforeItStartsHasNoTime) {
  capture(before, 1, 50);
  capture(after, 1, 49);
  EXPECT_EQ(jobs.snapshot().durations.count, 0U);
  EXPECT_NE(agent_with(findings).find_gap(Findings::Figures::jobs), nullptr);
}

TEST_F(JobTrackerTest, ListsTheLastSixteenInOrder) {
  for (std::uint64_t job = 1; job <= 20; ++job) {
    capture(before, job, job);
    capture(after, job, job);
  }
  const mock::Jobs seen = jobs.snapshot();
  ASSERT_EQ(seen.recent.size(), 16U);
  EXPECT_EQ(seen.recent.front().object_id, 5U);
  EXPECT_EQ(seen.recent.back().object_id, 20U);
}

}  // namespace
}  // namespace gatord::model
