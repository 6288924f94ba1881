#include "support/threads/changes.hpp"

#include <utility>

namespace gatord::support {

void Changes::on_next(std::weak_ptr<const Wake> wake) {
  const Lock lock(mutex_);
  waiting_.insert(std::move(wake));
  anyone_waits_ = true;
  if (waiting_.size() <= sweep_at_) return;
  std::erase_if(waiting_, [](const auto& earlier) { return earlier.expired(); });
  sweep_at_ = 2 * waiting_.size();
}

void Changes::wake_all() {
  Lock lock(mutex_);
  anyone_waits_ = false;
  const auto woken = std::exchange(waiting_, {});
  lock.unlock();
  for (const auto& each : woken) {
    if (const auto wake = each.lock()) (*wake)();
  }
}

}  // namespace gatord::support
