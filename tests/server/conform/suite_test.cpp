#include "server/conform/suite.hpp"

#include <gmock/gmock.h>

#include "gatord/protocol/selection.hpp"
#include "server/conform/output.hpp"
#include "tests/server/conform/scripted_link.hpp"

namespace gatord::conform {
namespace {

using namespace std::chrono_literals;

const Case good_case{"good", Level::must, "", [](Probe& /*probe*/) {}};
const Case bad_must{"bad", Level::must, "", [](Probe& /*probe*/) { throw Failed("one", "two"); }};
const Case bad_should{"weak", Level::should, "", bad_must.run};
const Case dependent_case{"dependent", Level::must, "", good_case.run, {"bad"}};
const Case skipped_case{"skipped", Level::must, "", [](Probe& /*probe*/) { throw Skipped("no such feature"); }};

class SuiteTest : public testing::Test {
 protected:
  /// A letter for each result: passed, failed or skipped.
  std::string run(const std::vector<const Case*>& cases, bool strict = false) {
    suite = run_suite(cases, link, {.timeout = 1s, .strict = strict, .on_result = [](const Result& /*result*/) {}});
    std::string letters;
    for (const Result& result : suite.results) letters += "pfs"[static_cast<int>(result.outcome)];
    return letters;
  }
  static const Case* real_case(std::string_view id) { return &*std::ranges::find(all_cases(), id, &Case::id); }

  /// The agent echoes each selection, and then captures both counters at that interval.
  void capture_every(Duration interval) {
    link.on_send = [this, interval](const protocol::Buffer& packet) {
      if (packet.at(2) != 4) return;
      link.arrive(1ms, packet);
      for (int i = 1; i <= 100; ++i)
        link.arrive(i * interval, capture_of(static_cast<std::uint64_t>((i * interval).count()), {{0, 1}, {1, 1}}));
    };
  }

  ScriptedLink link;
  SuiteResult suite;
};

TEST_F(SuiteTest, AFailureRestartsTheProgramAndSkipsTheCasesThatNeedIt) {
  EXPECT_EQ(run({&good_case, &bad_must, &dependent_case, &good_case}), "pfsp");
  EXPECT_EQ(link.connections, 2);
  EXPECT_EQ(suite.results[2].seen, "it needs bad, which failed");
  EXPECT_EQ(verdict_text(suite, {}), "\nFAILED: 2 passed, 1 must and 0 should failed, 1 skipped\n");
}

TEST_F(SuiteTest, AShouldFailsOnlyAStrictSuite) {
  run({&good_case, &bad_should});
  EXPECT_TRUE(suite.passed());
  run({&good_case, &bad_should}, true);
  EXPECT_FALSE(suite.passed());
}

TEST_F(SuiteTest, ASuiteThatTriedNothingFails) {
  EXPECT_EQ(run({&skipped_case}), "s");
  EXPECT_EQ(suite.failure, "every case was skipped");
  link.most_connections = 0;
  run({&bad_should});
  EXPECT_EQ(suite.failure, "the agent did not connect");
}

TEST_F(SuiteTest, AnAgentThatLeavesBeforeAMustFails) {
  const Case leaving{"leaving", Level::must, "", [](Probe& probe) { probe.disconnect(); }};
  link.is_ours = false;
  link.most_connections = 1;
  EXPECT_EQ(run({&leaving, &good_case}), "ps");
  EXPECT_EQ(suite.failure, "the agent left before all cases had run");
}

TEST_F(SuiteTest, ThePeriodMayBeAQuarterShorterOr35PercentLonger) {
  // The case asks for 60 ms.
  for (const auto& [interval, result] : {std::pair(44ms, "f"), {46ms, "p"}, {80ms, "p"}, {82ms, "f"}}) {
    capture_every(interval);
    EXPECT_EQ(run({real_case("period.echoed")}), result) << interval.count();
  }
  EXPECT_EQ(suite.results[0].seen, "one every 82.00 ms, over 32 captures");
}

TEST_F(SuiteTest, TheStreamIsJudgedOnEveryConnection) {
  link.on_send = [this](const protocol::Buffer& /*packet*/) {
    if (link.connections == 1) link.arrive(1ms, capture_of(1, {{9, 1}}));
  };
  const Case listening{"listening", Level::should, "", [](Probe& probe) {
                         probe.listen(10ms);
                         throw Failed("", "");
                       }};
  EXPECT_EQ(run({&listening, real_case("stream.valid")}), "ff");
  EXPECT_THAT(suite.results[1].seen, testing::StartsWith("undeclared-counter"));
}

TEST_F(SuiteTest, AStreamThatWasCutOffAsAFloodDoesNotPass) {
#ifdef GATORD_SLOW_BUILD
  GTEST_SKIP() << "a flood takes too long";
#endif
  // Each echo has a list of its own, and so takes 212 of the 48 Mi bytes that a case may keep.
  link.on_send = [this](const protocol::Buffer& packet) {
    if (packet.at(2) != 4) return;
    protocol::Buffer echoes;
    protocol::Writer out(echoes);
    for (std::uint32_t i = 0; i < 240'000; ++i)
      encode(out, protocol::JobSelection{1, {static_cast<protocol::Uid>(i), static_cast<protocol::Uid>(i >> 16)}});
    link.arrive(1ms, std::move(echoes));
  };
  EXPECT_EQ(run({real_case("stream.length")}), "f");
  EXPECT_EQ(suite.results[0].seen, "a flood of packets");
}

}  // namespace
}  // namespace gatord::conform
