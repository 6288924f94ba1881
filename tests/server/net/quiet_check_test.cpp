#include "server/net/quiet_check.hpp"

#include <gtest/gtest.h>

namespace gatord::net {
namespace {

TEST(QuietCheck, NeedsSilenceBeforeAndAfterAnAcknowledgement) {
  const QuietCheck::Time start(std::chrono::hours(1));
  QuietCheck check(start);
  check.on_data(start);
  EXPECT_FALSE(check.on_silence(start));
  const QuietCheck::Time due = check.next_look();
  ASSERT_TRUE(check.on_silence(due));
  check.on_acknowledged(due);
  EXPECT_FALSE(check.on_silence(due + QuietCheck::round_trip / 2));
  EXPECT_FALSE(check.holds_nothing_back());
  EXPECT_FALSE(check.on_silence(check.next_look()));
  EXPECT_TRUE(check.holds_nothing_back());
  EXPECT_EQ(check.next_look(), QuietCheck::Time::max());
  check.on_data(start + std::chrono::hours(1));
  EXPECT_FALSE(check.holds_nothing_back());
}

}  // namespace
}  // namespace gatord::net
