#include "server/supervisor/own_guests.hpp"

#include <sys/wait.h>

#include <array>

#include <gtest/gtest.h>

#include "server/session/program_end.hpp"
#include "server/supervisor/proc_files.hpp"
#include "tests/server/supervisor/children.hpp"

namespace gatord::supervisor {
namespace {

TEST(OwnGuests, InvitesDescendantsAndRemembersThemAfterTheirEnd) {
  OwnGuests guests({}, false);
  ProcessTree tree({"sleep", "60"}, {});
  const auto child = static_cast<std::uint32_t>(tree.program());
  EXPECT_TRUE(guests.is_invited(child));
  EXPECT_FALSE(guests.is_invited(static_cast<std::uint32_t>(::getpid())));
  EXPECT_FALSE(guests.is_invited(0));
  tree.end_all(test_deadline);
  EXPECT_TRUE(guests.is_invited(child));
  EXPECT_FALSE(guests.has_missed_one());
}

TEST(OwnGuests, AnUnknownProcessThatHasGoneFailsARunThatCanHaveOwnedIt) {
  ProcessTree tree({"true"}, {});
  ASSERT_TRUE(reap_until_empty(tree));
  const auto gone = static_cast<std::uint32_t>(tree.program());
  OwnGuests guests({}, false);
  EXPECT_FALSE(guests.is_invited(gone));
  session::ProgramEnd end{.has_missed_a_peer = guests.has_missed_one()};
  EXPECT_EQ(end.failure_by_missed_peer(), std::nullopt);
  end.has_unseen_ends = true;
  EXPECT_NE(end.failure_by_missed_peer(), std::nullopt);
  EXPECT_TRUE(OwnGuests({}, true).is_invited(gone));
}

TEST(OwnGuests, AnotherProgramIsNeitherBlockedNorHungUpOn) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
  support::Descriptor other = with_deadline(ends[0]);
  const std::string flood(4U << 20, 'x');
  const auto send_flood = [&] { return ::send(other.get(), flood.data(), flood.size(), MSG_NOSIGNAL); };
  {
    OwnGuests guests({}, false);
    guests.turn_away(support::Descriptor(ends[1]));
    EXPECT_EQ(send_flood(), std::ssize(flood));
    EXPECT_TRUE(descendants().empty());
  }
  EXPECT_EQ(send_flood(), std::ssize(flood));
  const pid_t cat = descendants().at(0);
  other = {};
  EXPECT_TRUE(eventually([cat] { return ::waitpid(cat, nullptr, WNOHANG) == cat; }));
}

}  // namespace
}  // namespace gatord::supervisor
