// The parts of the preload library that need no Arm NN.

#include <future>
#include <vector>

#include <gmock/gmock.h>

#include "client-sim/preload/marker.hpp"
#include "client-sim/preload/options.hpp"
#include "client-sim/preload/send_queue.hpp"
#include "client-sim/preload/signals.hpp"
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
  marker.prepare_end();
  marker.end();
  EXPECT_THAT(written, ElementsAre(encode_mark({Mark::start}), encode_mark({Mark::loading, 5}),
                                   encode_mark({Mark::dropped, 2}), encode_mark({Mark::end})));
}

TEST_F(Marking, MarksPastTheBoundCountAsDropped) {
  for (std::size_t i = 0; i < Marker::most_waiting + 3; ++i) marker.add({Mark::loading, i});
  marker.start();
  EXPECT_EQ(written.back(), encode_mark({Mark::dropped, 3}));
}

TEST_F(Marking, WorkAfterTheLastCapturePreventsTheEndOrTakesItBack) {
  marker.start();
  marker.prepare_end();
  EXPECT_FALSE(marker.resume());
  marker.end();
  EXPECT_THAT(written, ElementsAre(encode_mark({Mark::start})));

  marker.prepare_end();
  marker.end();
  EXPECT_FALSE(marker.was_resumed());
  EXPECT_TRUE(marker.resume());
  EXPECT_TRUE(marker.was_resumed());
  EXPECT_FALSE(marker.resume());
  EXPECT_THAT(written, ElementsAre(encode_mark({Mark::start}), encode_mark({Mark::end}), encode_mark({Mark::start})));
}

TEST(SignalsHeld, MarksOnlyTheThreadsThatStartMeanwhile) {
  const auto on_new_thread = [] { return std::async(std::launch::async, SignalsHeld::marks_this_thread).get(); };
  EXPECT_FALSE(on_new_thread());
  const SignalsHeld held;
  EXPECT_TRUE(on_new_thread());
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  EXPECT_FALSE(on_new_thread());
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

TEST(SendQueue, WakesTheSendThreadOnlyWhenItIsIdle) {
  SendQueue queue(1min);
  queue.push(packet_of(1));
  EXPECT_TRUE(queue.claim_wake());
  EXPECT_EQ(queue.pop()->size(), 1U);
  queue.push(packet_of(2));
  EXPECT_FALSE(queue.claim_wake());
  EXPECT_EQ(queue.pop_after(1ms)->size(), 2U);
  EXPECT_FALSE(queue.claim_wake());
  EXPECT_EQ(queue.pop_after(1ms), nullptr);
  EXPECT_TRUE(queue.claim_wake());
}

TEST(SendQueue, AWholeBatchEndsTheSendThreadsWait) {
  SendQueue queue(1min);
  auto first = std::async(std::launch::async, [&] { return queue.pop_after(1h); });
  for (unsigned size = 1; size <= SendQueue::batch; ++size) queue.push(packet_of(size));
  EXPECT_EQ(first.get()->size(), 1U);
}

TEST(SendQueue, UsesItsBuffersAgain) {
  SendQueue queue(1min);
  std::unique_ptr<PacketBuffer> one = queue.take_buffer();
  std::unique_ptr<PacketBuffer> other = queue.take_buffer();
  const std::array addresses{one.get(), other.get()};
  queue.give_back(std::move(one));
  queue.give_back(std::move(other));
  const std::array again{queue.take_buffer(), queue.take_buffer(), queue.take_buffer()};
  EXPECT_THAT((std::array{again[1].get(), again[0].get()}), testing::ElementsAreArray(addresses));
  EXPECT_NE(again[2], nullptr);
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
