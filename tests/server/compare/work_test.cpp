#include "server/compare/work.hpp"

#include <gtest/gtest.h>

namespace gatord::compare {
namespace {

Work work_of(std::initializer_list<std::pair<const char*, std::uint64_t>> inferences) {
  Work work;
  for (const auto& [program, count] : inferences) {
    mock::Agent agent{.metadata = {.process_name = program}};
    agent.timeline.inferences.count = count;
    work.add(agent);
  }
  return work;
}

TEST(Work, IsTheInferencesOrElseTheRun) {
  EXPECT_EQ(work_of({{"a", 3}, {"b", 4}}).amount(), 7);
  EXPECT_EQ(work_of({{"a", 3}}).noun(), "inference");
  EXPECT_EQ(work_of({{"a", 0}}).amount(), 1);
  EXPECT_EQ(work_of({{"a", 0}}).noun(), "run");
}

TEST(Work, IsSharedAlikeIfEveryProgramGrowsAlike) {
  const Work base = work_of({{"a", 100}, {"b", 1000}});
  EXPECT_TRUE(work_of({{"b", 2000}, {"a", 201}}).is_shared_like(base));
  EXPECT_FALSE(work_of({{"a", 110}, {"b", 1000}}).is_shared_like(base));
  EXPECT_FALSE(work_of({{"b", 1100}}).is_shared_like(base));
  EXPECT_TRUE(work_of({{"old", 5}}).is_shared_like(work_of({{"new", 50}})));
}

}  // namespace
}  // namespace gatord::compare
