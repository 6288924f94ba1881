#include "support/sockets/peer_user.hpp"

#include <unistd.h>

#include <gtest/gtest.h>

#include "support/sockets/listener.hpp"

namespace gatord::sockets {
namespace {

TEST(PeerUser, BothWaysFindOurselvesAndNobodyOnceThePeerHasClosed) {
  asio::io_context io;
  std::optional<Socket> accepted;
  const Listener listener(io, Address("127.0.0.1:0"),
                          {[&](Socket socket, const std::string& /*peer*/) { accepted = std::move(socket); }});
  asio::io_context of_client;
  Socket client = connect(of_client, Address(listener.address()));
  while (!accepted) ASSERT_EQ(io.run_one_for(std::chrono::seconds(60)), 1U);
  const int descriptor = accepted->native_handle();
  client.shutdown(Socket::shutdown_send);
  EXPECT_EQ(peer_user(descriptor), ::geteuid());
  EXPECT_EQ(detail::peer_user_by_proc(descriptor), ::geteuid());
  client.close();
  EXPECT_EQ(peer_user(descriptor), std::nullopt);
  EXPECT_EQ(detail::peer_user_by_proc(descriptor), std::nullopt);
}

}  // namespace
}  // namespace gatord::sockets
