#include "server/compare/diff.hpp"

#include <gmock/gmock.h>

#include "tests/server/compare/made_runs.hpp"

namespace gatord::compare {
namespace {

using protocol::CounterClass;
using testing::HasSubstr;

mock::Agent agent_with(protocol::Uid uid, CounterClass kind, std::uint64_t samples, std::int64_t sum,
                       const char* units = "") {
  const protocol::Directory directory{.categories = {{"Npu", {{uid, uid, "Busy", "", units, kind}}}}};
  return {.has_directory = true,
          .directory = std::make_shared<const protocol::Directory>(directory),
          .series = {{.uid = uid,
                      .counter_class = kind,
                      .name = "Busy",
                      .category = "Npu",
                      .units = units,
                      .samples = samples,
                      .raw_sum = sum}}};
}

TEST(Diff, ADeltaIsComparedByItsTotalInBothDirections) {
  const mock::Agent base = agent_with(1, CounterClass::delta, 10, 100);
  for (const auto& [sum, past] : {std::pair(110U, 0U), {111U, 1U}, {90U, 0U}, {89U, 1U}}) {
    const Difference difference = diff(base, agent_with(7, CounterClass::delta, 99, sum), {10, 0}, {});
    EXPECT_EQ(std::pair(difference.directory_changes, difference.past_tolerance),
              std::pair(std::size_t{0}, std::size_t{past}))
        << sum;
  }
}

TEST(Diff, EachKindOfDifferenceInAnyPairFailsTheWhole) {
  for (const auto& [count, words] : {std::pair(&Difference::directory_changes, "1 change to the directory"),
                                     {&Difference::past_tolerance, "1 figure past the tolerance (1% for counts, 2%"},
                                     {&Difference::backend_changes, "1 changed backend"},
                                     {&Difference::structure_changes, "1 change to the structure"},
                                     {&Difference::failed_runs, "not a good run"}}) {
    Difference all;
    EXPECT_TRUE(all.passes());
    Difference one;
    one.*count = 1;
    all.add(one);
    all.add({});
    EXPECT_FALSE(all.passes()) << words;
    EXPECT_THAT(all.summary({1, 2}), testing::AllOf(testing::StartsWith("FAILED"), HasSubstr(words)));
  }
}

TEST(Diff, AGaugeIsComparedByItsMean) {
  const mock::Agent base = agent_with(1, CounterClass::absolute, 10, 100);
  EXPECT_EQ(diff(base, agent_with(1, CounterClass::absolute, 50, 500), {}, {}).past_tolerance, 0U);
  EXPECT_EQ(diff(base, agent_with(1, CounterClass::absolute, 50, 100), {}, {}).past_tolerance, 1U);
}

TEST(Diff, AChangedFieldIsNamed) {
  const Difference difference =
      diff(agent_with(1, CounterClass::delta, 1, 1, "ms"), agent_with(1, CounterClass::delta, 1, 1, "us"), {}, {});
  EXPECT_EQ(difference.directory_changes, 1U);
  EXPECT_THAT(difference.text, HasSubstr(R"(changed counter Npu/Busy: units "ms" -> "us")"));
}

TEST(Diff, TimesHaveTheirOwnToleranceAndALostLayerHasNone) {
  const auto with_layer = [](const char* name, double total_ns) {
    return mock::Agent{.timeline = timeline_of({name}, {total_ns})};
  };
  EXPECT_EQ(diff(with_layer("a", 100), with_layer("a", 140), {0, 50}, {}).past_tolerance, 0U);
  EXPECT_EQ(diff(with_layer("a", 100), with_layer("a", 140), {50, 0}, {}).past_tolerance, 1U);
  EXPECT_EQ(diff(with_layer("a", 100), with_layer("b", 100), {1e9, 1e9}, {}).structure_changes, 2U);
}

}  // namespace
}  // namespace gatord::compare
