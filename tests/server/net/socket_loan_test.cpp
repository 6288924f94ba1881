#include "server/net/socket_loan.hpp"

#include <sys/socket.h>

#include <array>

#include <gtest/gtest.h>

namespace gatord::net {
namespace {

TEST(SocketLoan, LeavesInTheSocketWhatComesAfterARecall) {
  std::array<int, 2> pair{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, pair.data()), 0);
  const support::Descriptor peer(pair[1]);
  sockets::asio::io_context io;
  sockets::Socket socket(io, {AF_UNIX, 0}, pair[0]);
  ASSERT_FALSE(support::write_all(peer.get(), "first"));

  SocketLoan loan(socket);
  EXPECT_FALSE(socket.is_open());
  // On a busy machine the loan can have run out already.
  std::string text(protocol::as_text(loan.receive()));
  loan.recall();
  ASSERT_FALSE(support::write_all(peer.get(), ", second"));
  EXPECT_TRUE(loan.receive().empty());
  EXPECT_EQ(loan.give_back(socket), 0);
  std::array<char, 64> rest{};
  text.append(rest.data(), socket.read_some(sockets::asio::buffer(rest)));
  EXPECT_EQ(text, "first, second");
}

}  // namespace
}  // namespace gatord::net
