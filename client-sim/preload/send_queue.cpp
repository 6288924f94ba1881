#include "client-sim/preload/send_queue.hpp"

#include <algorithm>
#include <utility>

#include "client-sim/preload/signals.hpp"

namespace gatord::preload {

std::unique_ptr<PacketBuffer> SendQueue::take_buffer() {
  if (const std::lock_guard lock(mutex_); spare_) {
    std::unique_ptr<PacketBuffer> buffer = std::move(spare_);
    spare_ = std::move(buffer->next_);
    return buffer;
  }
  const SignalsHeld held;
  return std::make_unique<PacketBuffer>();
}

void SendQueue::give_back(std::unique_ptr<PacketBuffer> buffer) {
  const std::lock_guard lock(mutex_);
  buffer->next_ = std::move(spare_);
  spare_ = std::move(buffer);
}

void SendQueue::append(std::unique_ptr<PacketBuffer> packet) {
  std::unique_ptr<PacketBuffer>& place = first_ ? last_->next_ : first_;
  place = std::move(packet);
  last_ = place.get();
  ++length_;
}

bool SendQueue::push(std::unique_ptr<PacketBuffer> packet) {
  std::unique_lock lock(mutex_);
  const auto has_room = [this] { return length_ < most_packets; };
  if (!has_room()) {
    if (is_stuck_) return false;
    const auto start = Clock::now();
    if (!has_room_.wait_for(lock, timeout_, has_room)) {
      is_stuck_ = true;
      log_fault("Arm NN's send thread took no packet for " + milliseconds_text(timeout_));
      return false;
    }
    // The timeline is written on the application's threads. Captures wait on a thread of their own.
    if (packet->is_for_timeline) {
      const std::chrono::nanoseconds waited = Clock::now() - start;
      waits_ = {waits_.count + 1, waits_.total + waited, std::max(waits_.longest, waited)};
    }
  }
  append(std::move(packet));
  return true;
}

void SendQueue::push_at_once(std::unique_ptr<PacketBuffer> packet) {
  const std::lock_guard lock(mutex_);
  append(std::move(packet));
}

std::unique_ptr<PacketBuffer> SendQueue::pop() {
  const std::lock_guard lock(mutex_);
  if (!first_) return nullptr;
  std::unique_ptr<PacketBuffer> packet = std::move(first_);
  first_ = std::move(packet->next_);
  --length_;
  if (length_ < most_packets) has_room_.notify_one();
  return packet;
}

Waits SendQueue::waits() {
  const std::lock_guard lock(mutex_);
  return waits_;
}

}  // namespace gatord::preload
