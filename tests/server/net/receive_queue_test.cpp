#include "server/net/receive_queue.hpp"

#include <algorithm>

#include <gmock/gmock.h>

namespace gatord::net {
namespace {

using Chunks = std::vector<std::shared_ptr<const ReceiveQueue::Chunk>>;

/// Each chunk is filled with its own number.
Chunks fill(ReceiveQueue& queue, std::size_t read_size) {
  Chunks chunks;
  for (auto room = queue.room(); !room.empty(); room = queue.room()) {
    room = room.first(std::min(room.size(), read_size));
    std::ranges::fill(room, static_cast<std::uint8_t>(chunks.size()));
    chunks.push_back(queue.push(room.size()));
  }
  return chunks;
}

std::size_t bytes_in(const Chunks& chunks) {
  std::size_t size = 0;
  for (const auto& chunk : chunks) size += chunk->bytes().size();
  return size;
}

TEST(ReceiveQueue, KeepsItsBytesAndWakesTheReaderOnceWhenThereIsRoom) {
  for (const std::size_t read_size : {1U, 5000U, 20'000U, 1U << 20}) {
    ReceiveMemory memory;
    int wakes = 0;
    const auto queue = std::make_shared<ReceiveQueue>(memory, [&] { ++wakes; });
    Chunks chunks = fill(*queue, read_size);
    EXPECT_LE(bytes_in(chunks), ReceiveMemory::largest_share);
    EXPECT_LE(chunks.size(), 10'000U);
    for (std::size_t number = 0; number < chunks.size(); ++number) {
      const protocol::Bytes bytes = chunks[number]->bytes();
      EXPECT_EQ(std::ranges::count(bytes, static_cast<std::uint8_t>(number)), std::ssize(bytes));
    }
    EXPECT_EQ(wakes, 0);
    chunks.clear();
    EXPECT_EQ(wakes, 1);
    EXPECT_FALSE(queue->room().empty());
  }
}

TEST(ReceiveQueue, IsNotAloneWhileAnotherHoldsEvenAnEmptyChunk) {
  ReceiveMemory memory;
  const auto one = std::make_shared<ReceiveQueue>(memory, [] {});
  const auto other = std::make_shared<ReceiveQueue>(memory, [] {});
  auto chunk = one->push_copy({});
  EXPECT_TRUE(one->is_alone());
  EXPECT_FALSE(other->is_alone());
  chunk.reset();
  EXPECT_TRUE(other->is_alone());
}

TEST(ReceiveQueue, FullQueuesShrinkEachOthersShareButNeverToNothing) {
  ReceiveMemory memory;
  std::vector<Chunks> full(300);
  for (Chunks& chunks : full) chunks = fill(*std::make_shared<ReceiveQueue>(memory, [] {}), SIZE_MAX);
  EXPECT_EQ(bytes_in(full.front()), ReceiveMemory::largest_share);
  EXPECT_EQ(bytes_in(full.back()), ReceiveMemory::smallest_share);
  full.clear();
  EXPECT_EQ(bytes_in(fill(*std::make_shared<ReceiveQueue>(memory, [] {}), SIZE_MAX)), ReceiveMemory::largest_share);
}

}  // namespace
}  // namespace gatord::net
