#include "client-sim/bridge/stream_buffer.hpp"

#include <cassert>
#include <utility>

namespace gatord::sim {

bool StreamBuffer::push(protocol::Bytes packet) {
  constexpr std::size_t block_size = 64U << 10;
  if (unsent_ + packet.size() > capacity_) return false;
  if (sent_ + unsent_ + packet.size() > capacity_) forget_sent();
  // A block never grows past its capacity, since a write may be reading from it.
  if (blocks_.empty() || blocks_.back().size() + packet.size() > blocks_.back().capacity())
    blocks_.emplace_back().reserve(block_size);
  protocol::Writer(blocks_.back()).bytes(packet);
  unsent_ += packet.size();
  return true;
}

void StreamBuffer::advance(std::size_t size) {
  protocol::Bytes bytes = front().first(size);
  for (protocol::Packet packet; sent_packets_.next(bytes, packet);) continue;
  sent_ += size;
  unsent_ -= size;
  front_offset_ += size;
  if (!front().empty()) return;
  // A copy, because the block has room for far more than it may hold.
  if (can_rewind_) sent_blocks_.push_back(blocks_.front());
  blocks_.pop_front();
  front_offset_ = 0;
}

void StreamBuffer::rewind() {
  assert(can_rewind_);
  for (; !sent_blocks_.empty(); sent_blocks_.pop_back()) blocks_.push_front(std::move(sent_blocks_.back()));
  front_offset_ = 0;
  unsent_ += sent_;
  sent_ = 0;
  sent_packets_ = protocol::Framer();
}

void StreamBuffer::forget_sent() {
  can_rewind_ = false;
  sent_blocks_.clear();
}

std::size_t StreamBuffer::discard() {
  forget_sent();
  blocks_.clear();
  front_offset_ = 0;
  return std::exchange(unsent_, 0);
}

bool StreamBuffer::sent_looks_whole() const {
  return sent_ > 0 && !sent_packets_.failure() && !sent_packets_.unfinished();
}

}  // namespace gatord::sim
