#include "server/http/eviction_queue.hpp"

#include <utility>

namespace gatord::http {

EvictionQueue::Place::Place(EvictionQueue& queue, std::size_t bytes, std::function<void()> on_eviction)
    : queue_(queue), bytes_(bytes), on_eviction_(std::move(on_eviction)) {
  queue_.make_room(bytes_);
  queue_.bytes_ += bytes_;
  position_ = queue_.places_.insert(queue_.places_.end(), this);
}

EvictionQueue::Place::~Place() {
  if (!is_evicted_) leave();
}

void EvictionQueue::Place::leave() {
  queue_.bytes_ -= bytes_;
  queue_.places_.erase(position_);
}

void EvictionQueue::Place::evict() {
  leave();
  is_evicted_ = true;
  on_eviction_();
}

void EvictionQueue::make_room(std::size_t bytes) {
  if (places_.size() >= max_places_) places_.front()->evict();
  // Evicting a place that holds no memory would not help with the bytes.
  auto next = places_.begin();
  while (bytes > 0 && bytes_ + bytes > max_bytes_ && next != places_.end()) {
    Place* oldest = *next;
    ++next;
    if (oldest->bytes_ > 0) oldest->evict();
  }
}

}  // namespace gatord::http
