#include "server/daemon/stop.hpp"

#include <gtest/gtest.h>

namespace gatord::daemon {
namespace {

using namespace std::chrono_literals;
constexpr Stop::Time start{};

TEST(Stop, WaitsTenSecondsAndOnlyForArmnn) {
  Stop stop;
  EXPECT_FALSE(stop.is_due({}, start));
  EXPECT_TRUE(stop.request(std::nullopt, start));
  EXPECT_FALSE(stop.request(std::nullopt, start + 5s));
  EXPECT_TRUE(stop.is_due({.any = true}, start));
  EXPECT_FALSE(stop.is_due({true, 1}, start + 9s));
  EXPECT_TRUE(stop.is_due({true, 1}, start + 10s));
}

TEST(Stop, WithATimeWaitsForAllAndOnlyComesNearer) {
  Stop stop;
  stop.request(1min, start);
  EXPECT_FALSE(stop.request(1h, start));
  EXPECT_FALSE(stop.is_due({.any = true}, start + 59s));
  EXPECT_TRUE(stop.is_due({}, start));
  EXPECT_TRUE(stop.request(0s, start + 1s));
  EXPECT_TRUE(stop.is_due({true, 1}, start + 1s));
}

}  // namespace
}  // namespace gatord::daemon
