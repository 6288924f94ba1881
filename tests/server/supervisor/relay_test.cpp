#include "server/supervisor/relay.hpp"

#include <sched.h>

#include <array>
#include <atomic>
#include <thread>

#include <gtest/gtest.h>

#include "tests/server/supervisor/children.hpp"

namespace gatord::supervisor {
namespace {

class FixedAnswer : public net::Guests {
 public:
  explicit FixedAnswer(bool invites) : Guests({.of_armnn = true}), invites_(invites) {}
  bool is_invited(std::uint32_t /*process*/) override { return invites_; }
  void turn_away(support::Descriptor /*socket*/) override { ++turned_away; }

  std::atomic<int> turned_away = 0;

 private:
  bool invites_;
};

/// The relay takes Arm NN's fixed socket, so the test needs a thread with a network namespace of its own.
void in_own_network(const std::function<void()>& test) {
  std::thread([&] {
    if (::unshare(CLONE_NEWNET) != 0) GTEST_SKIP() << "this system allows no network namespace";
    test();
  }).join();
}

/// `action` is `bind` or `connect`.
support::Descriptor local_socket(const std::string& name, int (*action)(int, const sockaddr*, socklen_t)) {
  support::Descriptor socket = with_deadline(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_un address = sockets::Address(name).local();
  EXPECT_EQ(action(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0) << name;
  return socket;
}

std::string send_and_read_to_end(const support::Descriptor& from, const support::Descriptor& to,
                                 std::string_view text) {
  support::write_all(from.get(), text);
  ::shutdown(from.get(), SHUT_WR);
  std::array<char, 64> bytes{};
  const ssize_t size = ::recv(to.get(), bytes.data(), bytes.size(), MSG_WAITALL);
  return {bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

TEST(Relay, CarriesBothWaysAndIsBusyUntilTheServerHasClosed) {
  in_own_network([] {
    const support::Descriptor listener = local_socket("@private", ::bind);
    ::listen(listener.get(), 1);
    FixedAnswer guests(true);
    std::atomic<int> times_idle = 0;
    Relay relay(guests, "@private", [&] { ++times_idle; });
    EXPECT_FALSE(relay.is_busy());

    const support::Descriptor guest = local_socket(mock::armnn_address, ::connect);
    EXPECT_TRUE(relay.is_busy());
    const support::Descriptor server = with_deadline(::accept(listener.get(), nullptr, nullptr));
    EXPECT_EQ(send_and_read_to_end(guest, server, "up"), "up");
    EXPECT_TRUE(relay.is_busy());
    EXPECT_EQ(times_idle, 0);
    EXPECT_EQ(send_and_read_to_end(server, guest, "down"), "down");
    EXPECT_FALSE(relay.is_busy());
    EXPECT_EQ(times_idle, 1);
  });
}

TEST(Relay, CarriesNothingOfAProgramThatIsNotInvited) {
  in_own_network([] {
    FixedAnswer guests(false);
    Relay relay(guests, "@private", [] {});
    const support::Descriptor other = local_socket(mock::armnn_address, ::connect);
    EXPECT_FALSE(relay.is_busy());
    EXPECT_EQ(guests.turned_away, 1);
  });
}

}  // namespace
}  // namespace gatord::supervisor
