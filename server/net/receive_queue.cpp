#include "server/net/receive_queue.hpp"

#include <algorithm>
#include <utility>

namespace gatord::net {
namespace {

constexpr std::size_t buffer_size = sizeof(support::ReadBuffer);
/// From this size on, a copy costs more than the buffer's unused part does.
constexpr std::size_t large_chunk = 16U << 10;
/// For the chunk itself, and its job on the strand.
constexpr std::size_t chunk_overhead = 256;

}  // namespace

std::size_t ReceiveMemory::share() const {
  return std::clamp(shared_bytes / std::max<std::size_t>(busy_queues_, 1), smallest_share, largest_share);
}

std::size_t ReceiveMemory::read_size() const {
  return std::clamp(bytes_per_round / std::max<std::size_t>(busy_queues_, 1), large_chunk, buffer_size);
}

ReceiveMemory::Buffer ReceiveMemory::take_spare() {
  const support::Lock lock(mutex_);
  if (spare_.empty()) return std::make_unique_for_overwrite<support::ReadBuffer>();
  Buffer buffer = std::move(spare_.back());
  spare_.pop_back();
  return buffer;
}

void ReceiveMemory::give_back(Buffer buffer) {
  const support::Lock lock(mutex_);
  if (spare_.size() < shared_bytes / buffer_size) spare_.push_back(std::move(buffer));
}

std::span<std::uint8_t> ReceiveQueue::room() {
  const std::size_t share = memory_.share();
  if (weight_ >= share) {
    waits_for_room_ = true;
    // A release just before that has not seen the flag.
    if (weight_ >= share) return {};
  }
  return std::span(memory_.current_->bytes).first(memory_.read_size());
}

bool ReceiveQueue::is_alone() const {
  const std::size_t own = weight_;
  return own < ReceiveMemory::largest_share / 2 && memory_.busy_queues_ <= (own > 0 ? 1U : 0U);
}

std::shared_ptr<const ReceiveQueue::Chunk> ReceiveQueue::push(std::size_t size) {
  const protocol::Bytes bytes = protocol::Bytes(memory_.current_->bytes).first(size);
  if (size < large_chunk || memory_.read_size() < buffer_size) return push_copy(bytes);
  return std::make_shared<Chunk>(shared_from_this(), bytes, std::exchange(memory_.current_, memory_.take_spare()));
}

std::shared_ptr<const ReceiveQueue::Chunk> ReceiveQueue::push_copy(protocol::Bytes bytes) {
  return std::make_shared<Chunk>(shared_from_this(), bytes, nullptr);
}

ReceiveQueue::Chunk::Chunk(std::shared_ptr<ReceiveQueue> queue, protocol::Bytes bytes,
                           ReceiveMemory::Buffer whole_buffer)
    : queue_(std::move(queue)), whole_buffer_(std::move(whole_buffer)), bytes_(bytes) {
  if (!whole_buffer_) {
    copy_.assign(bytes.begin(), bytes.end());
    bytes_ = copy_;
  }
  const std::size_t before = queue_->weight_.fetch_add(weight());
  if (before == 0) ++queue_->memory_.busy_queues_;
}

ReceiveQueue::Chunk::~Chunk() {
  const std::size_t own = weight();
  if (whole_buffer_) queue_->memory_.give_back(std::move(whole_buffer_));
  const std::size_t before = queue_->weight_.fetch_sub(own);
  if (before == own) --queue_->memory_.busy_queues_;
  if (queue_->waits_for_room_.exchange(false)) queue_->on_room_();
}

std::size_t ReceiveQueue::Chunk::weight() const { return whole_buffer_ ? buffer_size : copy_.size() + chunk_overhead; }

}  // namespace gatord::net
