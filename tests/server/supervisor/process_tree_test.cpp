#include "server/supervisor/process_tree.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <filesystem>

#include <gmock/gmock.h>

#include "server/supervisor/proc_files.hpp"
#include "tests/helpers/scratch.hpp"
#include "tests/server/supervisor/children.hpp"

namespace gatord::supervisor {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Optional;

TEST(ProcessTree, GivesTheStatusOrTheSignalOfItsProgram) {
  ProcessTree exits(shell("exit $CODE"), {{"CODE", "3"}});
  ASSERT_TRUE(reap_until_empty(exits));
  EXPECT_EQ(exits.status(), 3);
  EXPECT_THAT(exits.failure(), Optional(HasSubstr("status 3")));
  EXPECT_FALSE(exits.has_unseen_ends());
  EXPECT_GT(exits.peak_memory().bytes, 0U);
  EXPECT_FALSE(exits.peak_memory().is_lower_bound);

  ProcessTree is_killed({"sleep", "60"}, {});
  is_killed.signal_program(SIGKILL);
  ASSERT_TRUE(reap_until_empty(is_killed));
  EXPECT_EQ(is_killed.status(), 128 + SIGKILL);
  EXPECT_EQ(is_killed.fatal_signal(), SIGKILL);
}

TEST(ProcessTree, AnEmptyVariableIsTakenOutOfTheEnvironment) {
  ProcessTree tree({"/usr/bin/printenv", "PATH"}, {{"PATH", ""}});
  ASSERT_TRUE(reap_until_empty(tree));
  EXPECT_EQ(tree.status(), 1);
}

TEST(ProcessTree, SaysWhyAProgramCannotStart) {
  EXPECT_THAT([] { ProcessTree({"/no/such/program"}, {}); },
              testing::Throws<CannotStart>(testing::Field(&CannotStart::cause, std::errc::no_such_file_or_directory)));
  EXPECT_TRUE(descendants().empty());
}

TEST(ProcessTree, AdoptsAnOrphanAndEndsItWithoutWaitingForTheGrace) {
  if (int adopts = 0; ::prctl(PR_GET_CHILD_SUBREAPER, &adopts) != 0) GTEST_SKIP() << "qemu-user adopts no orphans";
  ProcessTree tree(shell("sleep 60 & exit 0"), {});
  ASSERT_TRUE(eventually([&] {
    tree.reap();
    return tree.status().has_value();
  }));
  EXPECT_FALSE(tree.empty());
  EXPECT_TRUE(tree.has_unseen_ends());
  const pid_t orphan = descendants().at(0);
  EXPECT_EQ(ProcessTree::contains(orphan), true);
  EXPECT_EQ(ProcessTree::contains(::getpid()), false);

  const auto began = support::Clock::now();
  tree.end_all(50s);
  EXPECT_LT(support::Clock::now() - began, 40s);
  EXPECT_TRUE(tree.empty());
  EXPECT_EQ(tree.failure(), std::nullopt);
  EXPECT_EQ(ProcessTree::contains(orphan), std::nullopt);
}

TEST(ProcessTree, KillsWhatIgnoresSigterm) {
  const testing_support::Scratch scratch;
  const std::string ready = scratch.path() + "/ready";
  ProcessTree tree(shell("trap '' TERM; sleep 60 & : >\"$READY\"; wait"), {{"READY", ready}});
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(ready); }));
  tree.end_all(10ms);
  EXPECT_TRUE(tree.empty());
  EXPECT_EQ(tree.fatal_signal(), SIGKILL);
}

TEST(ProcessTree, AChildThatItsParentWaitedForIsAnUnseenEnd) {
  ProcessTree tree(shell("/bin/true; exit 0"), {});
  ASSERT_TRUE(reap_until_empty(tree));
  EXPECT_TRUE(tree.has_unseen_ends());
}

TEST(ProcessTree, MemoryIsALowerBoundIfAProcessIgnoresItsChildren) {
  ProcessTree tree({"env", "--ignore-signal=CHLD", "sleep", "60"}, {});
  ASSERT_TRUE(eventually([&] { return status_of(tree.program()).value().ignores_children; }));
  EXPECT_EQ(status_of(tree.program()).value().parent, ::getpid());
  EXPECT_TRUE(tree.peak_memory().is_lower_bound);
  tree.end_all(test_deadline);
  EXPECT_TRUE(tree.peak_memory().is_lower_bound);
}

}  // namespace
}  // namespace gatord::supervisor
