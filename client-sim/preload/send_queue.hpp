#pragma once

// Takes the place of Arm NN's pool of 15 send buffers, which throws into the application when none is free.
// There is always a buffer to write in. The wait comes when a packet is handed in, so no thread waits while it holds
// what another needs.
//
// Waking the send thread costs more than a tiny layer does. So only a packet that finds that thread idle wakes it. The
// thread then comes back by itself for the packets that follow.
//
// Buffers are used again, so the application does not meet the allocator's lock here. If a signal's handler called exit
// under that lock, the process would never end.

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "client-sim/preload/log.hpp"
#include "client-sim/preload/server_link.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::preload {

/// Arm NN takes it for an IPacketBuffer, so the virtual functions are those of that interface, in its order.
class PacketBuffer {
 public:
  static constexpr unsigned capacity = 4096;

  PacketBuffer() = default;
  PacketBuffer(const PacketBuffer&) = delete;
  PacketBuffer& operator=(const PacketBuffer&) = delete;
  virtual ~PacketBuffer() = default;
  [[nodiscard]] virtual const std::uint8_t* readable_data() const { return data_.data(); }
  [[nodiscard]] virtual unsigned size() const { return size_; }
  virtual void mark_read() { size_ = 0; }
  virtual void commit(unsigned size) { size_ = size; }
  virtual void release() { size_ = 0; }
  virtual std::uint8_t* writable_data() { return data_.data(); }
  virtual void destroy() { size_ = 0; }

  bool is_for_timeline = false;

 private:
  friend class SendQueue;

  std::unique_ptr<PacketBuffer> next_;
  unsigned size_ = 0;
  std::array<std::uint8_t, capacity> data_{};
};

class SendQueue {
 public:
  static constexpr std::size_t most_packets = 1024;
  /// This many packets end the send thread's wait early.
  static constexpr std::size_t batch = 128;

  explicit SendQueue(Clock::duration timeout) : timeout_(timeout) {}

  std::unique_ptr<PacketBuffer> take_buffer();
  void give_back(std::unique_ptr<PacketBuffer> buffer);

  /// Waits for room. Once that has taken longer than the timeout, packets that find none are dropped, and it gives
  /// false.
  bool push(std::unique_ptr<PacketBuffer> packet);
  /// Past the bound, for the few marks.
  void push_at_once(std::unique_ptr<PacketBuffer> packet);
  /// For after a push. True if the send thread has to be woken. It then no longer counts as idle.
  bool claim_wake();
  /// Null if there is none.
  std::unique_ptr<PacketBuffer> pop();
  /// The same, after waiting that long for a batch. If there is none even then, the send thread counts as idle.
  std::unique_ptr<PacketBuffer> pop_after(Clock::duration delay);
  Waits waits();

 private:
  void append(std::unique_ptr<PacketBuffer> packet) GATORD_REQUIRES(mutex_);
  std::unique_ptr<PacketBuffer> take_first() GATORD_REQUIRES(mutex_);

  Clock::duration timeout_;
  support::Mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_batch_;
  std::unique_ptr<PacketBuffer> first_ GATORD_GUARDED_BY(mutex_);
  PacketBuffer* last_ GATORD_GUARDED_BY(mutex_) = nullptr;
  std::size_t length_ GATORD_GUARDED_BY(mutex_) = 0;
  std::size_t taken_ GATORD_GUARDED_BY(mutex_) = 0;
  std::unique_ptr<PacketBuffer> spare_ GATORD_GUARDED_BY(mutex_);  ///< No more than were ever in use at once.
  bool is_stuck_ GATORD_GUARDED_BY(mutex_) = false;
  Waits waits_ GATORD_GUARDED_BY(mutex_);
  std::atomic<bool> is_sender_idle_ = true;
};

}  // namespace gatord::preload
