#include "server/model/labels.hpp"

#include <gmock/gmock.h>

#include "support/error.hpp"

namespace gatord::model {
namespace {

TEST(Labels, AValueIsAllThatFollowsTheFirstEqualsSign) {
  mock::Labels labels;
  add_label(labels, "flags=-O2 -DA=1");
  add_label(labels, "empty=");
  EXPECT_EQ(labels_text(labels), "empty= flags=-O2 -DA=1");
  EXPECT_TRUE(has_labels(labels, {{"flags", "-O2 -DA=1"}}));
  EXPECT_FALSE(has_labels(labels, {{"flags", "-O2"}}));
  EXPECT_FALSE(has_labels(labels, {{"other", ""}}));
  EXPECT_THROW(add_label(labels, "empty=again"), support::Error);
}

TEST(Labels, AreBoundedAndSurviveJson) {
  EXPECT_NO_THROW(check_labels({{"git.sha-1", "\xc3\xa9\n"}}));
  EXPECT_THROW(check_labels({{"a", "\xc3"}}), support::Error);
  EXPECT_THROW(check_labels({{"__name__", "a"}}), support::Error);
  mock::Labels many;
  for (int i = 0; i < 33; ++i) many["a" + std::to_string(i)];
  EXPECT_THROW(check_labels(many), support::Error);
}

TEST(Labels, PlainNamesNeverCollide) {
  using testing::Pair;
  EXPECT_THAT(plain_names({"a-b", "a.b", "core"}, {"core"}),
              testing::ElementsAre(Pair("a-b", "a_b"), Pair("a.b", "label_a_b"), Pair("core", "label_core")));
}

}  // namespace
}  // namespace gatord::model
