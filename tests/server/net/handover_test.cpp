#include "support/sockets/handover.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <optional>

#include <gtest/gtest.h>

#include "support/files/file.hpp"

namespace gatord::sockets {
namespace {

TEST(Handover, AConnectionKeepsItsDataAndItsPeerAndStaysIfNobodyTakesIt) {
  asio::io_context io;
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  const support::Descriptor agent(ends[0]);
  Socket socket(io, {AF_UNIX, 0}, ends[1]);
  ASSERT_FALSE(support::write_all(agent.get(), "x"));
  const std::string address = "@handover-" + std::to_string(::getpid());
  EXPECT_FALSE(hand_over(socket, "@fixed", address));

  std::optional<Socket> taken;
  HandoverListener listener(io, address, [&](Socket connection, const std::string& peer) {
    EXPECT_EQ(peer, "@fixed");
    taken = std::move(connection);
  });
  ASSERT_TRUE(hand_over(socket, "@fixed", address));
  EXPECT_FALSE(socket.is_open());
  listener.close();
  ASSERT_TRUE(taken);
  EXPECT_FALSE(hand_over(*taken, "@fixed", address));
  EXPECT_EQ(peer_process(taken->native_handle()), static_cast<std::uint32_t>(::getpid()));
  std::array<char, 2> data{};
  EXPECT_EQ(taken->read_some(asio::buffer(data)), 1U);
}

}  // namespace
}  // namespace gatord::sockets
