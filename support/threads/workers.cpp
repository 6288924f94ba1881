#include "support/threads/workers.hpp"

#include <system_error>
#include <utility>

namespace gatord::support {

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
  }
  for (std::thread& thread : threads_) thread.join();
}

void Workers::submit(Pace pace, std::function<void()> job) {
  std::unique_lock lock(mutex_);
  try {
    if (waiting_ >= idle_ && threads_.size() < most_threads_ && !stopping_) threads_.emplace_back([this] { work(); });
  } catch (const std::system_error&) {
    // The system allows no more threads. Late is better than never.
    if (threads_.empty()) {
      lock.unlock();
      return job();
    }
  }
  (pace == Pace::quick ? quick_ : slow_).push_back(std::move(job));
  ++waiting_;
  changed_.notify_one();
}

void Workers::work() {
  for (std::unique_lock lock(mutex_);; lock.lock()) {
    ++idle_;
    changed_.wait(lock, [this] { return stopping_ || waiting_ > 0; });
    --idle_;
    if (waiting_ == 0) return;
    quick_went_last_ = !quick_.empty() && (slow_.empty() || !quick_went_last_);
    auto& line = quick_went_last_ ? quick_ : slow_;
    const std::function<void()> job = std::move(line.front());
    line.pop_front();
    --waiting_;
    lock.unlock();
    job();
  }
}

}  // namespace gatord::support
