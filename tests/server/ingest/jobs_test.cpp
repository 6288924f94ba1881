#include "server/ingest/pipe/jobs.hpp"

#include <gmock/gmock.h>

namespace gatord::ingest {
namespace {

using model::Findings;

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
  [[nodiscard]] mock::Agent agent() const {
    mock::Agent described;
    findings.describe(described);
    return described;
  }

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
  EXPECT_EQ(seen.recent[0].values.at(0).during, 8U);
  EXPECT_EQ(seen.recent[1].values.at(0).during, 6U + 8U + 9U);
}

TEST_F(JobTrackerTest, CountsEachCaptureWithoutAPartner) {
  capture(after, 1, 10);
  capture(before, 2, 20);
  capture(before, 2, 30);
  jobs.finish(findings);
  EXPECT_EQ(jobs.snapshot().paired, 0U);
  EXPECT_EQ(jobs.snapshot().unpaired, 3U);
  EXPECT_EQ(agent().count_finding("unpaired-job"), 3U);
}

TEST_F(JobTrackerTest, AJobThatEndsBeforeItStartsHasNoTime) {
  capture(before, 1, 50);
  capture(after, 1, 49);
  EXPECT_EQ(jobs.snapshot().durations.count, 0U);
  EXPECT_FALSE(agent().trust(Findings::Figures::jobs));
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
}  // namespace gatord::ingest
