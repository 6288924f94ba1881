#include "client-sim/preload/send_queue.hpp"

#include <algorithm>
#include <utility>

#include "client-sim/preload/signals.hpp"

namespace gatord::preload {

std::unique_ptr<PacketBuffer> SendQueue::take_buffer() {
  if (const support::Lock lock(mutex_); spare_) {
    std::unique_ptr<PacketBuffer> buffer = std::move(spare_);
    spare_ = std::move(buffer->next_);
    return buffer;
  }
  const SignalsHeld held;
  return std::make_unique<PacketBuffer>();
}

void SendQueue::give_back(std::unique_ptr<PacketBuffer> buffer) {
  const support::Lock lock(mutex_);
  buffer->next_ = std::move(spare_);
  spare_ = std::move(buffer);
}

void SendQueue::append(std::unique_ptr<PacketBuffer> packet) {
  std::unique_ptr<PacketBuffer>& place = first_ ? last_->next_ : first_;
  place = std::move(packet);
  last_ = place.get();
  ++length_;
  if (length_ == batch) has_batch_.notify_one();
}

bool SendQueue::push(std::unique_ptr<PacketBuffer> packet) {
  support::Lock lock(mutex_);
  if (length_ >= most_packets) {
    if (is_stuck_) return false;
    const auto start = Clock::now();
    const auto deadline = start + timeout_;
    while (length_ >= most_packets && Clock::now() < deadline) has_room_.wait_until(lock, deadline);
    if (length_ >= most_packets) {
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
  const support::Lock lock(mutex_);
  append(std::move(packet));
}

bool SendQueue::claim_wake() { return is_sender_idle_ && is_sender_idle_.exchange(false); }

std::unique_ptr<PacketBuffer> SendQueue::take_first() {
  if (!first_) return nullptr;
  std::unique_ptr<PacketBuffer> packet = std::move(first_);
  first_ = std::move(packet->next_);
  --length_;
  // A thread that got room for one packet only would wait again at the next.
  ++taken_;
  if (taken_ % batch == 0) has_room_.notify_all();
  return packet;
}

std::unique_ptr<PacketBuffer> SendQueue::pop() {
  const support::Lock lock(mutex_);
  return take_first();
}

std::unique_ptr<PacketBuffer> SendQueue::pop_after(Clock::duration delay) {
  const auto deadline = Clock::now() + delay;
  support::Lock lock(mutex_);
  while (length_ < batch && Clock::now() < deadline) has_batch_.wait_until(lock, deadline);
  if (!first_) is_sender_idle_ = true;
  return take_first();
}

Waits SendQueue::waits() {
  const support::Lock lock(mutex_);
  return waits_;
}

}  // namespace gatord::preload
