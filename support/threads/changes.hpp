#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <set>

#include "support/threads/mutex.hpp"

namespace gatord::support {

/// Wakes those who wait for something to change. Announcing a change costs one load while nobody waits.
class Changes {
 public:
  using Wake = std::function<void()>;

  /// Calls the function once, on the thread of the next change, unless it has been destroyed by then. Ask first and
  /// look afterwards, and no change is missed.
  void on_next(std::weak_ptr<const Wake> wake);

  void announce() {
    if (anyone_waits_) wake_all();
  }

 private:
  void wake_all();

  Mutex mutex_;
  std::set<std::weak_ptr<const Wake>, std::owner_less<>> waiting_ GATORD_GUARDED_BY(mutex_);
  std::size_t sweep_at_ GATORD_GUARDED_BY(mutex_) = 0;
  std::atomic<bool> anyone_waits_ = false;
};

}  // namespace gatord::support
