#include "server/ingest/pipe/timeline/waiting_links.hpp"

#include <gtest/gtest.h>

namespace gatord::ingest {
namespace {

protocol::Relationship label_link(Guid guid) {
  protocol::Relationship link;
  link.kind = protocol::LinkKind::label;
  link.guid = guid;
  return link;
}

TEST(WaitingLinks, OnlyWhatWasAwaitedWakesThem) {
  model::Findings findings(10);
  WaitingLinks waiting(10, findings);
  waiting.add(Awaited::label, 7, label_link(1));
  waiting.add(Awaited::label, 7, label_link(2));
  EXPECT_TRUE(waiting.take(Awaited::event, 7).empty());
  EXPECT_TRUE(waiting.take(Awaited::label, 8).empty());
  const auto woken = waiting.take(Awaited::label, 7);
  ASSERT_EQ(woken.size(), 2U);
  EXPECT_EQ(woken[0].guid, 1U);
  EXPECT_TRUE(waiting.empty());
  waiting.finish();
  EXPECT_TRUE(findings.list().empty());
}

TEST(WaitingLinks, TheOlderHalfGoesAtTheLimitAndTheRestAtTheEnd) {
  model::Findings findings(10);
  WaitingLinks waiting(4, findings);
  for (Guid missing = 1; missing <= 5; ++missing) {
    findings.enter_packet(missing);
    waiting.add(Awaited::type, missing, label_link(missing));
  }
  EXPECT_TRUE(waiting.take(Awaited::type, 2).empty());
  EXPECT_EQ(waiting.take(Awaited::type, 3).size(), 1U);
  waiting.finish();
  mock::Agent agent;
  findings.describe(agent);
  EXPECT_EQ(agent.count_finding("undeclared-entity"), 4U);
  EXPECT_EQ(agent.findings.size(), 2U);
}

}  // namespace
}  // namespace gatord::ingest
