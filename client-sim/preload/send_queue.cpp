#include "client-sim/preload/send_queue.hpp"

#include <algorithm>
#include <utility>

namespace gatord::preload {

bool SendQueue::push(std::unique_ptr<PacketBuffer> packet) {
  std::unique_lock lock(mutex_);
  const auto has_room = [this] { return packets_.size() < most_packets; };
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
  packets_.push_back(std::move(packet));
  return true;
}

void SendQueue::push_at_once(std::unique_ptr<PacketBuffer> packet) {
  const std::lock_guard lock(mutex_);
  packets_.push_back(std::move(packet));
}

std::unique_ptr<PacketBuffer> SendQueue::pop() {
  const std::lock_guard lock(mutex_);
  if (packets_.empty()) return nullptr;
  std::unique_ptr<PacketBuffer> packet = std::move(packets_.front());
  packets_.pop_front();
  if (packets_.size() < most_packets) has_room_.notify_one();
  return packet;
}

Waits SendQueue::waits() {
  const std::lock_guard lock(mutex_);
  return waits_;
}

}  // namespace gatord::preload
