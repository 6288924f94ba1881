#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace gatord::support {

/// A few threads for work that an event loop must not wait for. They are started as they are needed.
///
/// Quick jobs and slow ones wait in separate lines, which are served in turn. So a quick job passes any number of slow
/// ones, and neither kind starves. Each caller has at most one job waiting, which bounds the lines.
class Workers {
 public:
  enum class Pace : bool { slow, quick };

  explicit Workers(std::size_t most_threads) : most_threads_(most_threads) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  /// Finishes the jobs that are waiting.
  ~Workers();

  void submit(Pace pace, std::function<void()> job);
  /// A long job can ask this, to make way.
  [[nodiscard]] bool has_waiting() const { return waiting_ > 0; }

 private:
  void work();

  std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> quick_;
  std::deque<std::function<void()>> slow_;
  std::atomic<std::size_t> waiting_ = 0;
  std::size_t idle_ = 0;
  bool quick_went_last_ = false;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace gatord::support
