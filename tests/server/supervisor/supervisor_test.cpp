#include "server/supervisor/supervisor.hpp"

#include <csignal>

#include <gmock/gmock.h>

#include "server/supervisor/proc_files.hpp"
#include "tests/server/supervisor/children.hpp"

namespace gatord::supervisor {
namespace {

using namespace std::chrono_literals;

/// Signals are blocked in the test's thread only for as long as the test runs.
class Supervising : public testing::Test {
 protected:
  void SetUp() override {
    ::pthread_sigmask(SIG_SETMASK, nullptr, &mask_);
    signals.emplace(supervised_signals());
  }
  void TearDown() override { ::pthread_sigmask(SIG_SETMASK, &mask_, nullptr); }

  std::optional<support::Signals> signals;

 private:
  sigset_t mask_{};
};

TEST_F(Supervising, ATimeoutEndsTheProgram) {
  const Outcome outcome = supervise({.command = {"sleep", "60"}, .timeout = 1ms}, {}, *signals, {});
  EXPECT_EQ(outcome.status, 124);
  EXPECT_FALSE(outcome.has_failed_by_itself);
  EXPECT_TRUE(descendants().empty());
}

TEST_F(Supervising, ASignalIsPassedOnAndCancelsTheRun) {
  std::raise(SIGTERM);
  const Outcome outcome = supervise({.command = {"sleep", "60"}}, {}, *signals, {});
  EXPECT_EQ(outcome.fatal_signal, SIGTERM);
  EXPECT_THAT(outcome.failure, testing::Optional(testing::HasSubstr("cancelled by signal 15")));
}

TEST_F(Supervising, AStopOfTheServerEndsTheProgram) {
  const Outcome outcome = supervise({.command = {"sleep", "60"}}, {}, *signals, {.has_to_stop = [] { return true; }});
  EXPECT_EQ(outcome.fatal_signal, SIGTERM);
  EXPECT_FALSE(outcome.has_failed_by_itself);
}

TEST_F(Supervising, OnceAllProcessesHaveEndedItAsksOnlyWhenItIsWoken) {
  int questions = 0;
  const auto awaits_agents = [&] {
    ++questions;
    return true;
  };
  const Outcome outcome =
      supervise({.command = {"true"}, .linger = 300ms}, {}, *signals, {.awaits_agents = awaits_agents});
  EXPECT_EQ(outcome.failure, std::nullopt);
  // It asks at the program's end, perhaps again for the SIGCHLD, and when the time is up.
  EXPECT_LE(questions, 3);
}

}  // namespace
}  // namespace gatord::supervisor
