#include "server/model/findings.hpp"

#include <gmock/gmock.h>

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

}  // namespace
}  // namespace gatord::model
