#include "server/model/durations.hpp"

#include <gmock/gmock.h>

#include "server/model/inference_examples.hpp"

namespace gatord::model {
namespace {

/// One time for each inference, of which the first `early` are listed.
Durations durations_of(std::initializer_list<std::uint64_t> times, std::uint32_t early = 100) {
  Durations durations;
  for (const std::uint64_t ns : times) durations.add(ns, durations.count() + 1, early);
  return durations;
}

TEST(Durations, PercentilesGoByNearestRank) {
  // Times below 128 ns have a bucket each.
  Durations durations;
  for (std::uint64_t ns = 100; ns >= 1; --ns) durations.add(ns);
  const mock::Timing timing = durations.timing();
  EXPECT_EQ(timing.count, 100U);
  EXPECT_EQ(timing.total_ns, 5050U);
  EXPECT_EQ(timing.min_ns, 1U);
  EXPECT_EQ(timing.p50_ns, 50U);
  EXPECT_EQ(timing.p95_ns, 95U);
  EXPECT_EQ(timing.p99_ns, 99U);
  EXPECT_EQ(timing.max_ns, 100U);
  EXPECT_EQ(durations.percentile(0), 1U);
  EXPECT_EQ(durations.percentile(50.1), 51U);
  EXPECT_EQ(durations.percentile(99.9), 100U);
}

TEST(Durations, APercentileOfLongTimesIsWithinOnePercent) {
  const Durations durations = durations_of({1'000, 1'000'000, 1'000'000'000});
  EXPECT_NEAR(static_cast<double>(durations.percentile(50)), 1e6, 1e4);
  EXPECT_EQ(durations.percentile(0), 1'000U);
  EXPECT_EQ(durations.percentile(100), 1'000'000'000U);
  EXPECT_EQ(durations_of({12'345, 12'345, 12'345}).percentile(50), 12'345U);
}

TEST(Durations, AWarmupIsTakenOutExactly) {
  const Durations steady = *durations_of({900, 1, 20, 30, 10}, 2).after(2);
  EXPECT_EQ(steady.count(), 3U);
  EXPECT_EQ(steady.total(), 60U);
  EXPECT_EQ(steady.min(), 10U);
  EXPECT_EQ(steady.percentile(50), 20U);
  EXPECT_EQ(steady.max(), 30U);
}

TEST(Durations, AWarmupPastTheListedInferencesGivesNothing) {
  EXPECT_FALSE(durations_of({5, 6, 7}, 2).after(3));
  EXPECT_EQ(durations_of({5, 6}, 2).after(3)->count(), 0U);
}

TEST(Durations, ALaterLoadIsNotWarmedUpAgain) {
  Durations all = durations_of({100, 10});
  all.merge(durations_of({50, 20}).delayed(2, 100));
  EXPECT_EQ(all.total(), 180U);
  EXPECT_EQ(all.after(1)->total(), 80U);
  EXPECT_EQ(all.after(1)->max(), 50U);
  EXPECT_EQ(all.after(3)->total(), 20U);
}

TEST(Durations, ATotalThatOverflowsSaysSo) {
  Durations durations = durations_of({UINT64_MAX / 2 + 1});
  EXPECT_FALSE(durations.saturated());
  durations.merge(durations_of({UINT64_MAX / 2 + 1}));
  EXPECT_TRUE(durations.saturated());
  EXPECT_TRUE(durations.after(1)->saturated());
}

TEST(InferenceExamples, HasTheSlowestAndTheMedianInferenceWithTheirSteps) {
  InferenceExamples examples;
  Durations all;
  for (const std::uint64_t ns : {30U, 90U, 10U, 50U, 70U}) {
    const std::uint64_t number = all.count() + 1;
    const std::uint64_t start = 1000 * number;
    all.add(ns);
    examples.add_step(1, number, 2, start + 4, start + ns);
    examples.add_inference(1, number, start, start + ns, all);
    examples.add_step(1, number, 1, start + 1, start + 3);
  }
  mock::Network network{.inferences = all.timing()};
  examples.describe(1, network);
  ASSERT_TRUE(network.slowest && network.typical);
  EXPECT_EQ(network.slowest->number, 2U);
  EXPECT_EQ(network.typical->number, 4U);
  ASSERT_EQ(network.typical->steps.size(), 2U);
  EXPECT_EQ(network.typical->steps[0].position, 1U);
  EXPECT_EQ(network.typical->steps[1].start_ns, 4);
  EXPECT_EQ(network.typical->steps[1].duration_ns, 46U);
}

}  // namespace
}  // namespace gatord::model
