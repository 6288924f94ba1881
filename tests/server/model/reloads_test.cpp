#include "server/model/reloads.hpp"

#include <gmock/gmock.h>

#include "server/model/load_range.hpp"

namespace gatord::model {
namespace {

using Chains = std::vector<std::vector<Reloads::Index>>;

class ReloadsTest : public testing::Test {
 protected:
  /// Gives its place.
  Reloads::Index load(std::size_t fingerprint = 1) {
    reloads.add();
    const auto has_run = [this](Reloads::Index index) { return reloads.inferences_begun(index) > 0; };
    const Reloads::Index old = reloads.place_newest({fingerprint, 10}, has_run);
    if (old == 0) return ++places;
    reloads.reuse(old);
    return old;
  }
  Reloads::Index load_and_run(std::size_t fingerprint = 1) {
    const Reloads::Index place = load(fingerprint);
    reloads.begin_inference(place);
    return place;
  }

  Reloads reloads{35};
  Reloads::Index places = 0;
};

TEST_F(ReloadsTest, LoadsAreOneNetworkUntilAnEarlierOneRunsAgain) {
  for (const std::size_t fingerprint : {1U, 2U, 1U, 1U}) load_and_run(fingerprint);
  EXPECT_EQ(reloads.networks(), (Chains{{1, 3, 4}, {2}}));
  EXPECT_EQ(reloads.inferences_before(4), 2U);
  reloads.begin_inference(1);
  EXPECT_EQ(reloads.networks(), (Chains{{1}, {2}, {3, 4}}));
  EXPECT_EQ(reloads.inferences_before(4), 1U);
  reloads.begin_inference(3);
  EXPECT_EQ(reloads.networks(), (Chains{{1}, {2}, {3}, {4}}));
}

TEST_F(ReloadsTest, ALoadThatEndsAfterTheNextWasLoadedStoodBesideIt) {
  const Reloads::Index first = load();
  reloads.add();
  reloads.end(first);
  reloads.place_newest({1, 10}, [](Reloads::Index) { return false; });
  EXPECT_EQ(reloads.networks(), (Chains{{1}, {2}}));
}

TEST_F(ReloadsTest, APairThatIsReloadedForEverStaysTwoNetworksInBoundedRoom) {
  for (int round = 0; round < 100; ++round) {
    const Reloads::Index first = load();
    const Reloads::Index second = load();
    for (const Reloads::Index place : {first, second, first, second}) reloads.begin_inference(place);
  }
  EXPECT_EQ(reloads.networks().size(), 2U);
  EXPECT_LE(places, 7U);
}

TEST(LoadRange, APercentileThatIsNotKeptIsBoundedByItsNeighbours) {
  LoadRange range;
  for (const std::uint64_t scale : {1U, 3U}) {
    Durations load;
    for (std::uint64_t ns = 1; ns <= 20; ++ns) load.add(ns * scale);
    range.add(load);
  }
  const auto pair_of = [](LoadRange::Range one) { return std::pair(one.lowest, one.highest); };
  EXPECT_EQ(pair_of(range.mean()), std::pair(10.5, 31.5));
  EXPECT_EQ(pair_of(range.percentile(50)), std::pair(10.0, 30.0));
  EXPECT_EQ(pair_of(range.percentile(60)), std::pair(10.0, 45.0));
}

}  // namespace
}  // namespace gatord::model
