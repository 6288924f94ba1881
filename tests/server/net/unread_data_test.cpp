#include "server/net/unread_data.hpp"

#include <gtest/gtest.h>

namespace gatord::net {
namespace {

TEST(UnreadData, EachAgentNeedsAnEmptySocketOnce) {
  UnreadData unread;
  EXPECT_FALSE(unread.is_read());
  unread.update({{1, 100}, {2, 100}});
  unread.update({{2, 200}, {3, 0}});
  ASSERT_FALSE(unread.is_read());
  EXPECT_EQ(unread.agent(), 2U);
  unread.update({{1, 300}, {3, 0}});
  EXPECT_TRUE(unread.is_read());
}

TEST(UnreadData, AFloodIsReadAsFarAsSocketsCanHold) {
  UnreadData unread;
  unread.update({{1, 100}});
  unread.update({{1, 99 + (16U << 20)}});
  EXPECT_FALSE(unread.is_read());
  unread.update({{1, 100 + (16U << 20)}});
  EXPECT_TRUE(unread.is_read());
}

}  // namespace
}  // namespace gatord::net
