#include "server/preloading/preload.hpp"

#include <array>
#include <fstream>

#include <gmock/gmock.h>

#include "protocol/preload/contract.hpp"

namespace gatord::preloading {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

Events events_of(std::initializer_list<const char*> lines) {
  Events events;
  for (const char* line : lines) events.add_line(line);
  return events;
}

TEST(PreloadLog, AddsUpAllProcesses) {
  const Events events = events_of({"attached 1 m_EnableProfiling m_TimelineEnabled", "", "attached 2 m_FileOnly",
                                   "finished 1 2 30 20", "finished 2 1 5 5"});
  const model::PreloadFigures& figures = events.figures;
  EXPECT_THAT((std::array{figures.runtimes, figures.turned_profiling_on, figures.turned_file_only_off, figures.waits,
                          figures.waited_ns, figures.longest_wait_ns}),
              ElementsAre(2, 1, 1, 3, 35, 20));
  EXPECT_EQ(judge(events, Use::required, {}).failure, std::nullopt);
}

TEST(PreloadLog, AnUnwaitedProcessMakesTheMemoryALowerBound) {
  EXPECT_FALSE(events_of({"attached 1", "finished 1 0 0 0"}).memory.is_lower_bound);
  const mock::ProgramMemory memory = events_of({"unwaited 1 3", "unwaited 2 2"}).memory;
  EXPECT_TRUE(memory.is_lower_bound);
  EXPECT_EQ(memory.bytes, 3072U);
}

TEST(PreloadLog, TakesMoreThanItsPipeHoldsAndALastLineWithoutItsEnd) {
  Log log;
  {
    std::ofstream file(log.variables().at(preload::log_variable), std::ios::app);
    for (int line = 0; line < 20'000; ++line) file << "attached 1\nfinished 1 0 0 0\n";
    file << std::string(100'000, 'x') << "\nfault 3 the cause";
  }
  const Events& events = log.close();
  EXPECT_EQ(events.figures.runtimes, 20'000U);
  EXPECT_THAT(events.faults, ElementsAre("In process 3, the cause."));
}

TEST(PreloadResult, OnlyARequiredLibraryMustTakeEffect) {
  for (const Events& events : {events_of({}), events_of({"attached 1", "finished 1", "skipped 2 why"})}) {
    EXPECT_EQ(judge(events, Use::automatic, {}).failure, std::nullopt);
    EXPECT_THAT(judge(events, Use::required, {}).failure, Optional(HasSubstr("never took effect")));
  }
}

TEST(PreloadResult, ARuntimeThatNeverFinishedFailsUnlessItsAgentMay) {
  const Events events = events_of({"attached 7", "attached 7", "finished 7", "finished 8"});
  EXPECT_THAT(judge(events, Use::automatic, {{1, 8, true, true}}).failure, Optional(HasSubstr("process 7 ended")));
  EXPECT_EQ(judge(events, Use::automatic, {{1, 7, true, true}}).failure, std::nullopt);
}

}  // namespace
}  // namespace gatord::preloading
