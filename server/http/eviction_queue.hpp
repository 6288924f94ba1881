#pragma once

#include <cstddef>
#include <functional>
#include <list>

namespace gatord::http {

/// Bounds a set of connections without refusing a new one: the oldest are evicted to make room. For one thread.
class EvictionQueue {
 public:
  EvictionQueue(std::size_t max_places, std::size_t max_bytes) : max_places_(max_places), max_bytes_(max_bytes) {}

  /// A connection's place in the queue, until this is destroyed or evicted. A new place never evicts itself.
  class Place {
   public:
    /// `bytes` is the memory that the connection holds. `on_eviction` must not destroy a place.
    Place(EvictionQueue& queue, std::size_t bytes, std::function<void()> on_eviction);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    [[nodiscard]] bool is_evicted() const { return is_evicted_; }

   private:
    friend EvictionQueue;
    void leave();
    void evict();

    EvictionQueue& queue_;
    std::size_t bytes_;
    std::function<void()> on_eviction_;
    std::list<Place*>::iterator position_;
    bool is_evicted_ = false;
  };

 private:
  void make_room(std::size_t bytes);

  std::size_t max_places_;
  std::size_t max_bytes_;
  std::list<Place*> places_;  ///< Oldest first.
  std::size_t bytes_ = 0;
};

}  // namespace gatord::http
