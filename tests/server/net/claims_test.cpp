#include "server/net/claims.hpp"

#include <unistd.h>

#include <array>

#include <gtest/gtest.h>

#include "support/files/processes.hpp"

namespace gatord::net {
namespace {

TEST(Claims, TheNearestAncestorCountsAndThenTheLatestClaim) {
  // Only their addresses are used.
  std::array<char, 3> places{};
  const auto roster = [&](std::size_t number) { return reinterpret_cast<Roster*>(&places.at(number)); };
  const support::ProcessFacts self = support::process_facts("self").value();
  const support::ProcessId parent = support::process_facts(std::to_string(self.parent)).value().id;
  Claims claims;
  EXPECT_FALSE(claims.add({self.id.pid, self.id.start_time + 1}, *roster(0)));
  EXPECT_EQ(claims.owner_of(self.id.pid), nullptr);
  EXPECT_TRUE(claims.add(self.id, *roster(0)));
  EXPECT_TRUE(claims.add(self.id, *roster(1)));
  EXPECT_TRUE(claims.add(parent, *roster(2)));
  for (const std::size_t owner : {1U, 0U, 2U}) {
    EXPECT_EQ(claims.owner_of(self.id.pid), roster(owner));
    EXPECT_EQ(claims.owner_of(INT32_MAX), nullptr);
    EXPECT_TRUE(claims.has_living_process(*roster(owner)));
    claims.drop(*roster(owner));
    EXPECT_FALSE(claims.has_living_process(*roster(owner)));
  }
  EXPECT_EQ(claims.missed(), 3U);
  for (std::size_t count = 0; count < Claims::most_of_one_owner; ++count) EXPECT_TRUE(claims.add(self.id, *roster(0)));
  EXPECT_THROW(claims.add(self.id, *roster(0)), std::invalid_argument);
}

}  // namespace
}  // namespace gatord::net
