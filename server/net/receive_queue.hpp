#pragma once

// Bytes wait on their agent's strand until they are decoded. This keeps count of them, so that a connection can stop
// reading while it has too many there.

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "gatord/protocol/bytes.hpp"
#include "support/files/read_buffer.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::net {

/// What the queues of one server share. It must outlive them.
class ReceiveMemory {
 public:
  /// The queues that hold anything divide this equally, within the two bounds below.
  static constexpr std::size_t shared_bytes = 16U << 20;
  static constexpr std::size_t smallest_share = 64U << 10;
  static constexpr std::size_t largest_share = 2U << 20;
  /// Their reads divide this too, so that an agent soon has its turn however many others flood.
  static constexpr std::size_t bytes_per_round = 1U << 20;

 private:
  friend class ReceiveQueue;
  using Buffer = std::unique_ptr<support::ReadBuffer>;

  [[nodiscard]] std::size_t share() const;
  [[nodiscard]] std::size_t read_size() const;
  Buffer take_spare();
  void give_back(Buffer buffer);

  std::atomic<std::size_t> busy_queues_ = 0;
  support::Mutex mutex_;
  std::vector<Buffer> spare_ GATORD_GUARDED_BY(mutex_);
  Buffer current_ = take_spare();  ///< All connections read into it, so an idle one needs no buffer.
};

/// The reader's thread calls it. Any thread may release a chunk.
class ReceiveQueue : public std::enable_shared_from_this<ReceiveQueue> {
 public:
  /// It has its place in the queue until it is destroyed.
  class Chunk {
   public:
    /// The bytes are copied, unless they lie in `whole_buffer`.
    Chunk(std::shared_ptr<ReceiveQueue> queue, protocol::Bytes bytes, ReceiveMemory::Buffer whole_buffer);
    Chunk(const Chunk&) = delete;
    Chunk& operator=(const Chunk&) = delete;
    ~Chunk();
    [[nodiscard]] protocol::Bytes bytes() const { return bytes_; }

   private:
    [[nodiscard]] std::size_t weight() const;

    std::shared_ptr<ReceiveQueue> queue_;
    ReceiveMemory::Buffer whole_buffer_;
    protocol::Buffer copy_;
    protocol::Bytes bytes_;
  };

  /// `on_room` is called, on any thread, at the first release after `room` has given nothing.
  ReceiveQueue(ReceiveMemory& memory, std::function<void()> on_room) : memory_(memory), on_room_(std::move(on_room)) {}

  /// Where the next read goes. Empty while the queue is full.
  std::span<std::uint8_t> room();
  /// Whether no other queue holds anything, and this one little.
  [[nodiscard]] bool is_alone() const;
  /// Takes that many bytes from the start of the room.
  std::shared_ptr<const Chunk> push(std::size_t size);
  std::shared_ptr<const Chunk> push_copy(protocol::Bytes bytes);

 private:
  ReceiveMemory& memory_;
  std::function<void()> on_room_;
  std::atomic<std::size_t> weight_ = 0;
  std::atomic<bool> waits_for_room_ = false;
};

}  // namespace gatord::net
