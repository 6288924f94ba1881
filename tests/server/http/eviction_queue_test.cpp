#include "server/http/eviction_queue.hpp"

#include <optional>
#include <string>

#include <gtest/gtest.h>

namespace gatord::http {
namespace {

using Place = EvictionQueue::Place;

TEST(EvictionQueue, TheOldestPlaceMakesRoom) {
  EvictionQueue queue(2, 0);
  std::string evicted;
  const Place a(queue, 0, [&] { evicted += 'a'; });
  std::optional<Place> b(std::in_place, queue, 0, [&] { evicted += 'b'; });
  b.reset();
  const Place c(queue, 0, [&] { evicted += 'c'; });
  EXPECT_EQ(evicted, "");
  const Place d(queue, 0, [&] { evicted += 'd'; });
  EXPECT_EQ(evicted, "a");
  EXPECT_TRUE(a.is_evicted());
}

TEST(EvictionQueue, OnlyPlacesThatHoldBytesMakeRoomForBytes) {
  EvictionQueue queue(10, 100);
  std::string evicted;
  const Place a(queue, 0, [&] { evicted += 'a'; });
  const Place b(queue, 50, [&] { evicted += 'b'; });
  const Place c(queue, 50, [&] { evicted += 'c'; });
  const Place d(queue, 1, [&] { evicted += 'd'; });
  EXPECT_EQ(evicted, "b");
  const Place too_large(queue, 500, [&] { evicted += 'e'; });
  const Place f(queue, 0, [&] { evicted += 'f'; });
  EXPECT_EQ(evicted, "bcd");
}

}  // namespace
}  // namespace gatord::http
