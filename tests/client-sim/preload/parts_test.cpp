// The parts of the preload library that need no Arm NN.

#include <future>
#include <vector>

#include <gmock/gmock.h>

#include "client-sim/preload/marker.hpp"
#include "client-sim/preload/options.hpp"
#include "client-sim/preload/send_queue.hpp"
#include "support/error.hpp"

namespace gatord::preload {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

struct Marking : testing::Test {
  bool has_room = true;
  std::vector<protocol::Buffer> written;
  Marker marker{[this](protocol::Bytes mark) {
    if (has_room) written.emplace_back(mark.begin(), mark.end());
    return has_room;
  }};
};

TEST_F(Marking, TheStartComesFirstAndTheDropsBeforeTheEnd) {
  marker.add({Mark::loading, 5});
  EXPECT_TRUE(written.empty());
  has_room = false;
  marker.start();
  marker.count_drop();
  marker.count_drop();
  has_room = true;
  marker.end();
  EXPECT_THAT(written, ElementsAre(encode_mark({Mark::start}), encode_mark({Mark::loading, 5}),
                                   encode_mark({Mark::dropped, 2}), encode_mark({Mark::end})));
}

TEST_F(Marking, MarksPastTheBoundCountAsDropped) {
  for (std::size_t i = 0; i < Marker::most_waiting + 3; ++i) marker.add({Mark::loading, i});
  marker.start();
  EXPECT_EQ(written.back(), encode_mark({Mark::dropped, 3}));
}

std::unique_ptr<PacketBuffer> packet_of(unsigned size) {
  auto packet = std::make_unique<PacketBuffer>();
  packet->commit(size);
  return packet;
}

TEST(SendQueue, KeepsTheOrderOfMoreThanItHolds) {
  constexpr unsigned count = 3 * SendQueue::most_packets;
  SendQueue queue(1min);
  const auto writer = std::async(std::launch::async, [&] {
    for (unsigned size = 0; size < count; ++size) EXPECT_TRUE(queue.push(packet_of(size)));
  });
  const auto deadline = Clock::now() + 1min;
  for (unsigned next = 0; next < count;) {
    ASSERT_LT(Clock::now(), deadline);
    if (const auto packet = queue.pop()) {
      EXPECT_EQ(packet->size(), next++);
    }
  }
  writer.wait();
}

TEST(SendQueue, DropsOnceNobodyTakesAny) {
  SendQueue queue(1ms);
  for (std::size_t i = 0; i < SendQueue::most_packets; ++i) EXPECT_TRUE(queue.push(packet_of(1)));
  EXPECT_FALSE(queue.push(packet_of(1)));
}

TEST(CreationOptions, AreSwitchedAndPutBackOnlyInTheirOwnLayout) {
  struct {
    std::shared_ptr<void> tuned_parameters;
    bool gpu_profiling = false;
    std::string backends_path;
    ProfilingOptions profiling{.timeline = true, .file_only = true, .file_format = "binary"};
    std::array<char, 256> rest{};
  } options;
  EXPECT_THROW(profiling_options_of(&options, Armnn::Layout::since_23_08), support::Error);
  {
    const ProfilingSwitch switched(profiling_options_of(&options, Armnn::Layout::of_20_08));
    EXPECT_EQ(switched.changes(), "m_EnableProfiling m_FileOnly ");
    EXPECT_TRUE(options.profiling.profiling && !options.profiling.file_only);
  }
  EXPECT_TRUE(!options.profiling.profiling && options.profiling.timeline && options.profiling.file_only);
}

}  // namespace
}  // namespace gatord::preload
