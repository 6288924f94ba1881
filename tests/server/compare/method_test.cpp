#include "server/compare/method.hpp"

#include <gmock/gmock.h>

#include "tests/server/compare/made_runs.hpp"

namespace gatord::compare {
namespace {

std::string chosen(std::string_view habits, const std::string& backend = "CpuRef", bool is_preloaded = true) {
  Run run = made_run({{1, 1}});
  run.agent.metadata.pid = 7;
  run.agent.timeline.layers.back().backends = {backend};
  if (is_preloaded) run.agent.preparation = std::make_shared<mock::Preparation>();
  const Method method = choose_method({&run}, habits);
  return method.name() + ", " + method.clock();
}

TEST(Method, OnlyOneBusyThreadOnTheCpuRunsAtOnce) {
  EXPECT_EQ(chosen("6 1 1 1 0 0 0\n7 50 0 0 1000 5 10\n"), "at once on one core, without preemption");
  EXPECT_EQ(chosen("7 50 0 0 1000 5 100\n"), "in turns, without preemption");
  EXPECT_EQ(chosen("7 50 1 0 1000 5 0\n"), "in turns, without preemption");
  EXPECT_EQ(chosen("7 50 0 0 1000 5 0\n", "EthosNAcc"), "in turns, without preemption");
  EXPECT_EQ(chosen("7 50 0 0 1000 30 0\n"), "in turns, wall time");
  EXPECT_EQ(chosen("7 50 0 1 1000 5 0\n"), "in turns, wall time");
}

TEST(Method, AClockThatIsNotKnownToBeOursIsNotSet) {
  EXPECT_EQ(chosen(""), "in turns, wall time");
  EXPECT_EQ(chosen("7 2 0 0 1000 0 0\n"), "in turns, wall time");
  EXPECT_EQ(chosen("7 50 0 0 1000 0 0\n", "CpuRef", false), "in turns, wall time");
}

}  // namespace
}  // namespace gatord::compare
