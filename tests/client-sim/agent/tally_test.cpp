#include "client-sim/agent/library/tally.hpp"

#include <random>
#include <tuple>

#include <gmock/gmock.h>

#include "gatord/protocol/capture.hpp"

namespace gatord::agent::detail {
namespace {

using protocol::part_value;
using protocol::saturated_value;
using testing::HasSubstr;
using testing::Optional;

constexpr std::uint64_t one_second = 1'000'000'000;
constexpr std::size_t much_room = 1U << 20;

std::uint64_t take_all(Tally& tally) {
  const std::uint64_t in_parts = tally.parts().size() * std::uint64_t{part_value};
  return in_parts + tally.take();
}

TEST(Tally, APartHasTheTimeAtWhichItWasFull) {
  Tally tally(0, {0, 0});
  EXPECT_FALSE(tally.add({4 * one_second, 4 * one_second}, much_room));
  EXPECT_FALSE(tally.add({4 * one_second, 9 * one_second}, much_room));
  EXPECT_FALSE(tally.add({9 * one_second, 14 * one_second}, much_room));
  EXPECT_THAT(tally.parts(), testing::ElementsAre(9'294'967'294, 13'589'934'588));
  EXPECT_EQ(tally.take(), 410'065'412U);
  EXPECT_EQ(take_all(tally), 0U);
}

TEST(Tally, NoSampleButAPartReachesTheLargestValues) {
  for (const std::uint64_t step : {0xffff'fffdULL, 0xffff'fffeULL, 0xffff'ffffULL, 1ULL << 32, 1ULL << 51}) {
    Tally tally(64, {5, 0});
    EXPECT_FALSE(tally.add({5 + step, 1}, much_room));
    EXPECT_EQ(tally.parts().size(), step / part_value);
    EXPECT_EQ(tally.take(), step % part_value);
  }
}

TEST(Tally, RegistersOfAnyWidthWrapWithoutLoss) {
  std::mt19937_64 random(1);
  for (const unsigned width : {2U, 8U, 16U, 31U, 32U, 40U}) {
    const std::uint64_t start = random() & mask_of(width);
    Tally tally(width, {start, 0});
    std::uint64_t events = 0;
    std::uint64_t sent = 0;
    for (std::uint64_t i = 1; i <= 200; ++i) {
      events += random() & mask_of(width - 1);
      ASSERT_FALSE(tally.add({(start + events) & mask_of(width), i * 1000}, much_room));
      if (i % 7 == 0) sent += take_all(tally);
    }
    EXPECT_EQ(sent + take_all(tally), events) << width;
  }
}

TEST(Tally, AFallIsAResetUnlessItLooksLikeAWrapOfAnUndeclaredRegister) {
  for (const auto& [width, from] : {std::pair(0U, 1000ULL), {0U, 5'000'000'000ULL}, {64U, 4'000'000'000ULL}}) {
    Tally tally(width, {from, 0});
    EXPECT_FALSE(tally.add({7, 1}, much_room));
    EXPECT_EQ(take_all(tally), 7U);
  }
  Tally tally(0, {4'000'000'000, 0});
  EXPECT_THAT(tally.add({7, 1}, much_room), Optional(HasSubstr("give it a width")));
  EXPECT_EQ(tally.take(), saturated_value);
  EXPECT_FALSE(tally.add({9, 2}, much_room));
  EXPECT_EQ(tally.take(), 2U);
}

/// Whether a register of 1 GHz that is read every 10 ms, with one gap, ends with a sample that is saturated.
bool is_lost_in_gap(std::uint64_t gap_starts_ms, std::uint64_t gap_ms) {
  Tally tally(32, {0, 0});
  for (std::uint64_t ms = 0; ms < gap_starts_ms + gap_ms + 200;) {
    ms += ms == gap_starts_ms ? gap_ms : 10;
    std::ignore = tally.add({ms * 1'000'000 & UINT32_MAX, ms * 1'000'000}, much_room);
  }
  return tally.take() == saturated_value;
}

TEST(Tally, AHoldUpThatCanHideAWrapIsFoundAtAnyTime) {
  for (const std::uint64_t starts : {0U, 10U, 90U, 100U, 300U, 20'000U}) {
    for (const std::uint64_t gap : {4400U, 5000U, 60'000U})
      EXPECT_TRUE(is_lost_in_gap(starts, gap)) << starts << ' ' << gap;
    EXPECT_FALSE(is_lost_in_gap(starts, 2000)) << starts;
  }
}

TEST(Tally, AWrongWidthIsFound) {
  EXPECT_THAT(Tally(16, {0, 0}).add({70'000, 1}, much_room), Optional(HasSubstr("does not fit")));
  EXPECT_THAT(Tally(32, {65'000, 0}).add({9, 1}, much_room), Optional(HasSubstr("smaller width")));
  Tally undeclared(0, {0, 0});
  for (std::uint64_t wraps = 1; wraps <= 10; ++wraps) {
    EXPECT_FALSE(undeclared.add({4000, 2 * wraps}, much_room));
    EXPECT_EQ(undeclared.add({9, 2 * wraps + 1}, much_room).has_value(), wraps == 10);
  }
}

TEST(Tally, TheFirstWrapOfAnUndeclaredRegisterOfWholeBytesIsFound) {
  for (const unsigned width : {16U, 24U, 32U, 40U, 48U, 56U})
    EXPECT_THAT(Tally(0, {mask_of(width) - 9, 0}).add({3, 1}, much_room), Optional(HasSubstr("give it a width")))
        << width;
}

TEST(Tally, EventsBeyondTheRoomAreSaturated) {
  Tally huge(64, {0, 0});
  EXPECT_THAT(huge.add({UINT64_MAX, 1}, much_room), Optional(HasSubstr("more unsent events")));
  EXPECT_EQ(take_all(huge), saturated_value);
}

}  // namespace
}  // namespace gatord::agent::detail
