#include "server/net/fair_queue.hpp"

#include <string>

#include <gtest/gtest.h>

namespace gatord::net {
namespace {

TEST(FairQueue, TheCheapestAndTheOldestTakeTurns) {
  boost::asio::io_context io;
  FairQueue queue(io);
  std::string order;
  std::function<void()> cheap = [&] {
    order += 'c';
    if (order.size() < 6) queue.add(10, cheap);
  };
  queue.add(25, [&] { order += 'A'; });
  queue.add(25, [&] { order += 'B'; });
  queue.add(10, cheap);
  queue.add_last([&] { order += 'L'; });
  io.run();
  EXPECT_EQ(order, "cAcBcLc");
}

}  // namespace
}  // namespace gatord::net
