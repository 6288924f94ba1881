#include "server/compare/structure.hpp"

#include <gmock/gmock.h>

#include "tests/server/compare/made_runs.hpp"

namespace gatord::compare {
namespace {

using testing::ElementsAre;

std::vector<std::string> sentences(const mock::Timeline& base, const mock::Timeline& fresh) {
  const mock::Agent before{.timeline = base};
  const mock::Agent after{.timeline = fresh};
  std::vector<std::string> texts;
  for (const Change& change : compare_structure(before, after).changes) texts.push_back(change.text());
  return texts;
}

TEST(Structure, AnOperatorOfTwoLayersIsOneChange) {
  const auto few = timeline_of({"in", "Conv:0", "Conv:0:RELU", "Conv:1", "Conv:1:RELU", "out"});
  const auto more = timeline_of({"in", "Conv:0", "Conv:0:RELU", "Add:1", "Add:1:RELU", "Conv:2", "Conv:2:RELU", "out"});
  EXPECT_THAT(sentences(few, more),
              ElementsAre("gained layers Add:1, Add:1:RELU of network 1: 2.00 us in each inference"));
  EXPECT_THAT(sentences(more, few),
              ElementsAre("lost layers Add:1, Add:1:RELU of network 1: 2.00 us in each inference"));
}

TEST(Structure, TimesFindTheNewLayerAmongThoseOfOneKind) {
  EXPECT_THAT(sentences(timeline_of({"c0", "c1", "c2"}, {1e3, 8e3, 3e3}),
                        timeline_of({"c0", "c1", "c2", "c3"}, {1e3, 5e4, 8e3, 3e3})),
              ElementsAre("gained layer c1 of network 1: 50.00 us in each inference"));
  EXPECT_THAT(sentences(timeline_of({"c0", "c1", "c2"}), timeline_of({"c0", "c2"})),
              ElementsAre(testing::StartsWith("lost layer c1 ")));
}

TEST(Structure, TheOrderOfBranchesIsNoChangeButANameIs) {
  EXPECT_THAT(sentences(timeline_of({"a", "b", "c"}), timeline_of({"c", "a", "b"})), ElementsAre());
  EXPECT_THAT(sentences(timeline_of({"a", "b", "c"}), timeline_of({"c", "a", "b", "d"})),
              ElementsAre(testing::StartsWith("gained layer d ")));
  EXPECT_THAT(sentences(timeline_of({"a1"}), timeline_of({"a2"})),
              ElementsAre("layer a1 of network 1 is now called a2"));
}

TEST(Structure, EveryLayerIsMatchedOnceWhateverIsInserted) {
  std::mt19937 dice(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must repeat.
  for (int trial = 0; trial < 200; ++trial) {
    std::string kinds(1 + dice() % 12, 'a');
    for (char& kind : kinds) kind = static_cast<char>('a' + dice() % 3);
    const auto numbered = [&kinds] {
      std::vector<std::string> names;
      for (const char kind : kinds) names.push_back(kind + std::to_string(names.size()));
      return timeline_of(names);
    };
    const mock::Timeline base = numbered();
    kinds.insert(dice() % (kinds.size() + 1), 1, static_cast<char>('a' + dice() % 4));
    EXPECT_THAT(sentences(base, numbered()), ElementsAre(testing::StartsWith("gained layer "))) << kinds;
  }
}

}  // namespace
}  // namespace gatord::compare
