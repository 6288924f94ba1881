#include "server/conform/deltas.hpp"

#include <gmock/gmock.h>

namespace gatord::conform {
namespace {

/// Samples of one counter, a millisecond apart.
Deltas deltas_of(const std::vector<std::uint32_t>& values,
                 protocol::CounterClass kind = protocol::CounterClass::delta) {
  const protocol::Category category{"C", {{.name = "c", .counter_class = kind}}};
  Deltas deltas(protocol::DirectoryIndex(
      std::make_shared<const protocol::Directory>(protocol::Directory{.categories = {category}})));
  std::uint64_t ns = 0;
  for (const std::uint32_t value : values) {
    protocol::Buffer sample;
    protocol::Writer out(sample);
    out.u16(0);
    out.u32(value);
    ns += 1'000'000;
    deltas.add({ns, {}, sample});
  }
  return deltas;
}

TEST(Deltas, ARunningTotalRisesThroughItsWrap) {
  EXPECT_TRUE(deltas_of({0xffff'fff0, 0xffff'fff0, 0xffff'fffc, 3, 9}).find_rising(3));
  EXPECT_FALSE(deltas_of({1, 2, 3, 2, 4, 5}).find_rising(1));
  EXPECT_FALSE(deltas_of({5, 5, 5, 5}).find_rising(1));
  EXPECT_FALSE(deltas_of({1, 2, 3, 4}, protocol::CounterClass::absolute).find_rising(1));
}

TEST(Deltas, TheRateLeavesOutTheFirstSample) {
  EXPECT_DOUBLE_EQ(deltas_of({900, 4, 6}).rate_of(0), 5000);
  EXPECT_DOUBLE_EQ(deltas_of({900}).rate_of(0), 0);
}

}  // namespace
}  // namespace gatord::conform
