#include <gtest/gtest.h>

#include "server/ingest/apc/reader.hpp"

namespace gatord::ingest::apc {
namespace {

DataFile file_of(const protocol::Buffer& bytes, std::uint64_t* bytes_read = nullptr) {
  return {bytes.size(), [&bytes, bytes_read](std::uint64_t offset, std::span<std::uint8_t> into) {
            std::memcpy(into.data(), bytes.data() + offset, into.size());
            if (bytes_read != nullptr) *bytes_read += into.size();
          }};
}

TEST(ApcFrames, SamplesAreReadAcrossTheEndsOfTheWindow) {
  // The time -1, and then the key 3 with the value 2^35 in 7 bytes each.
  constexpr std::uint32_t count = 100'000;
  protocol::Buffer bytes;
  protocol::Writer out(bytes);
  out.u32(4 + 7 * count);
  out.bytes(protocol::Buffer{5, 2, 0, 0x7f});
  const protocol::Buffer pair{3, 0x80, 0x80, 0x80, 0x80, 0x80, 1};
  for (std::uint32_t i = 0; i < count; ++i) out.bytes(pair);
  const DataFile file = file_of(bytes);
  FrameReader frames(file);
  frames.enter({0, file.size});
  ASSERT_TRUE(frames.next());
  std::uint32_t right = 0;
  EXPECT_TRUE(for_each_sample(frames, [&](const Sample& sample) {
    if (sample.key == 3 && sample.core == 2 && sample.time == -1 && sample.value == std::int64_t{1} << 35) ++right;
  }));
  EXPECT_EQ(right, count);
  EXPECT_FALSE(frames.next());
}

TEST(ApcIndex, InterleavedAgentsDoNotReadEachOthersFrames) {
  constexpr int agents = 50;
  protocol::Buffer bytes;
  protocol::Writer out(bytes);
  for (const std::string& part : {std::string("ARMNN_V1\n"), std::string(2000, 'x'), std::string(2000, 'x')}) {
    for (int agent = 0; agent < agents; ++agent) {
      out.u32(static_cast<std::uint32_t>(2 + part.size()));
      out.u8(10);
      out.integer(-2 - agent);
      out.bytes(protocol::as_bytes(part));
    }
  }
  std::uint64_t bytes_read = 0;
  ApcReader reader(file_of(bytes, &bytes_read), {"<captured/>"}, {});
  ASSERT_EQ(reader.agent_count(), agents);
  for (std::size_t agent = 0; agent < agents; ++agent) EXPECT_EQ(reader.read(agent, {}).bytes, 4000U);
  EXPECT_LT(bytes_read, 3 * bytes.size());
}

TEST(ApcNames, AreGatordsOwn) {
  using protocol::apc::CounterName;
  const CounterName slot{"Npu_Compute", "Example NPU", "PMU", "Busy cycles"};
  EXPECT_EQ(slot.title(), "Npu_Compute (Example NPU) [PMU]");
  EXPECT_EQ(CounterName::of_title(slot.title()), (CounterName{"Npu_Compute", "Example NPU", "PMU"}));
  EXPECT_TRUE(slot.is_named("ArmNN_Npu_Compute_Example_NPU_PMU_cnt12:0x8aa5"));
  EXPECT_FALSE(slot.is_named("ArmNN_Npu_Compute_Example_NPU_PMU_cnt12:0x8aa6"));
  EXPECT_FALSE(slot.is_named("ArmNN_Npu_Compute_Example_NPU_PMU_cnt12"));
  EXPECT_TRUE((CounterName{"Memory", "", "", "Queue depth"}).is_named("ArmNN_Memory_Queue_depth"));
}

}  // namespace
}  // namespace gatord::ingest::apc
