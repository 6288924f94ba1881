#include "client-sim/agent/library/device_clock.hpp"

#include <gmock/gmock.h>

namespace gatord::agent::detail {
namespace {

const DeviceClock usual_clock{.hertz = 20'000'000, .width = 32};

double converted(const ClockConversion& conversion, std::uint64_t ticks) {
  return static_cast<double>(conversion.ns_of(ticks));
}

TEST(ClockConversion, KeepsTheNominalRateWithinTheErrorOfTheReadings) {
  const ClockConversion conversion(usual_clock, {0xffff'ff00, 5000, 300}, {1744, 105'400, 300});
  EXPECT_FALSE(conversion.failure());
  EXPECT_EQ(conversion.duration_ns(), 100'400U);
  EXPECT_DOUBLE_EQ(converted(conversion, 0xffff'ff00), 0);
  EXPECT_DOUBLE_EQ(converted(conversion, 744), 50'000);
}

TEST(ClockConversion, FollowsADriftThatTheReadingsProve) {
  for (const std::uint64_t ticks : {19'800'000U, 20'002'000U}) {
    const ClockConversion conversion(usual_clock, {100, 0, 50}, {100 + ticks, 1'000'000'000, 50});
    EXPECT_FALSE(conversion.failure());
    EXPECT_NEAR(converted(conversion, 100 + ticks / 2), 500'000'000, 100);
  }
}

TEST(ClockConversion, TicksFromOutsideStayOutside) {
  const ClockConversion conversion(usual_clock, {10, 0, 0}, {2010, 100'000, 0});
  EXPECT_DOUBLE_EQ(converted(conversion, 0xffff'fff6), -1000);
  EXPECT_DOUBLE_EQ(converted(conversion, 4010), 200'000);
}

TEST(ClockConversion, ACoarseClockStaysInsideAShortInference) {
  const ClockConversion conversion({.hertz = 1000}, {10, 0, 0}, {11, 100'000, 0});
  EXPECT_FALSE(conversion.failure());
  EXPECT_DOUBLE_EQ(converted(conversion, 11), 100'000);
}

TEST(ClockConversion, RefusesAClockThatPausedOrWentAllTheWayRound) {
  EXPECT_THAT(ClockConversion(usual_clock, {0, 0, 0}, {10'000, 1'000'000, 0}).failure(),
              testing::Optional(testing::HasSubstr("at 10000000 Hz")));
  EXPECT_TRUE(ClockConversion({.hertz = 1e6, .width = 16}, {0, 0, 0}, {70'000, 70'000'000, 0}).failure());
  EXPECT_TRUE(ClockConversion(usual_clock, {5, 0, 0}, {5, 2'000'000, 0}).failure());
  EXPECT_TRUE(ClockConversion(usual_clock, {5, 0, 0}, {3, 1000, 0}).failure());
}

}  // namespace
}  // namespace gatord::agent::detail
