#include "server/script/name_index.hpp"

#include <gmock/gmock.h>

#include "server/script/conditions/cache.hpp"
#include "server/script/names.hpp"

namespace gatord::script {
namespace {

TEST(NameIndex, TriesEqualNamesThenTheGlobThenAnyCase) {
  NameIndex index({"conv2", "Conv1", "conv*", "pool", "conv10", "con", "conv2", ""});
  EXPECT_EQ(index.find("conv2"), (Positions{0, 6}));
  EXPECT_EQ(index.find("conv*"), (Positions{2}));
  EXPECT_EQ(index.find("conv**"), (Positions{0, 2, 4, 6}));
  EXPECT_EQ(index.find("?onv1*"), (Positions{1, 4}));
  EXPECT_EQ(index.find("conv1"), (Positions{1}));
  EXPECT_EQ(index.find("CONV?"), (Positions{0, 1, 2, 6}));
  EXPECT_EQ(index.find(""), (Positions{7}));
  EXPECT_EQ(index.find("conv"), Positions());
  EXPECT_EQ(index.find("q*"), Positions());
}

TEST(Suggester, StopsAfterAHundredSearches) {
  Suggester suggester;
  for (int i = 0; i < 99; ++i) suggester.no_match("layer", "x", {"conv"});
  EXPECT_EQ(suggester.no_match("layer", "cnv", {"conv"}), "no layer matches \"cnv\"; did you mean \"conv\"?");
  EXPECT_EQ(suggester.no_match("layer", "cnv", {"conv"}), "no layer matches \"cnv\"");
}

TEST(Cache, ForgetsAllWhenItIsFull) {
  Cache<int, char> cache(10);
  const std::shared_ptr<char> first = cache.keep(1, 'a', 6);
  cache.keep(2, 'b', 4);
  EXPECT_EQ(cache.find(1), first);
  cache.keep(3, 'c', 1);
  EXPECT_EQ(cache.find(1), nullptr);
  EXPECT_EQ(*cache.find(3), 'c');
  EXPECT_EQ(*first, 'a');
}

}  // namespace
}  // namespace gatord::script
