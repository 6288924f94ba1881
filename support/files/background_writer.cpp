#include "support/files/background_writer.hpp"

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <utility>

#include "support/files/file.hpp"
#include "support/text/text.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::support {
namespace {

using std::chrono::steady_clock;

constexpr auto reader_timeout = std::chrono::seconds(2);

}  // namespace

/// Shared with the thread, which is left behind if it is stuck in a write when the program ends.
struct BackgroundWriter::Queue {
  struct Item {
    std::size_t weight = 0;
    std::function<std::string()> render;
  };

  Mutex mutex;
  std::condition_variable changed;
  std::deque<Item> items GATORD_GUARDED_BY(mutex);
  std::size_t weight GATORD_GUARDED_BY(mutex) = 0;
  std::uint64_t skipped GATORD_GUARDED_BY(mutex) = 0;
  std::uint64_t progress GATORD_GUARDED_BY(mutex) = 0;
  bool rendering GATORD_GUARDED_BY(mutex) = false;
  bool closing GATORD_GUARDED_BY(mutex) = false;
  bool done GATORD_GUARDED_BY(mutex) = false;

  bool admit() GATORD_REQUIRES(mutex) {
    if (weight < max_queued_bytes && !done) return true;
    ++skipped;
    return false;
  }

  void note_skipped() GATORD_REQUIRES(mutex) {
    if (skipped == 0) return;
    const std::uint64_t count = std::exchange(skipped, 0);
    items.push_back({0, [count] {
                       return "[skipped " + counted(count, "message") +
                              ": the output is slower than the agents; all data still counts]\n";
                     }});
  }

  void run(const Output& output) {
    constexpr std::size_t piece = 4096;
    Lock lock(mutex);
    while (!done) {
      if (items.empty()) note_skipped();
      while (items.empty() && !closing) changed.wait(lock);
      if (items.empty()) break;
      const Item item = std::move(items.front());
      items.pop_front();
      rendering = true;
      lock.unlock();
      const std::string text = item.render();
      lock.lock();
      rendering = false;
      for (std::size_t at = 0; at < text.size() && !done; at += piece, ++progress) {
        lock.unlock();
        const std::error_code error = output(std::string_view(text).substr(at, piece));
        lock.lock();
        done = static_cast<bool>(error);
      }
      weight -= item.weight;
      if (weight == 0) changed.notify_all();
    }
    done = true;
    changed.notify_all();
  }
};

BackgroundWriter::BackgroundWriter(int descriptor)
    : BackgroundWriter([descriptor](std::string_view text) { return write_all(descriptor, text); }) {}

BackgroundWriter::BackgroundWriter(Output output)
    : queue_(std::make_shared<Queue>()),
      thread_([queue = queue_, output = std::move(output)] { queue->run(output); }) {}

bool BackgroundWriter::has_room() {
  const Lock lock(queue_->mutex);
  return queue_->admit();
}

void BackgroundWriter::write(std::string text) {
  const std::size_t weight = text.capacity();
  write(weight, [text = std::move(text)]() mutable { return std::move(text); });
}

void BackgroundWriter::write(std::size_t weight, std::function<std::string()> render) {
  constexpr std::size_t overhead = 128;
  const Lock lock(queue_->mutex);
  if (!queue_->admit()) return;
  queue_->note_skipped();
  queue_->weight += weight + overhead;
  queue_->items.push_back({weight + overhead, std::move(render)});
  queue_->changed.notify_all();
}

void BackgroundWriter::write_always(std::string text) {
  const Lock lock(queue_->mutex);
  queue_->note_skipped();
  queue_->items.push_back({0, [text = std::move(text)] { return text; }});
  queue_->changed.notify_all();
}

void BackgroundWriter::flush() {
  Lock lock(queue_->mutex);
  const auto deadline = steady_clock::now() + reader_timeout;
  while (queue_->weight > 0 && !queue_->done && steady_clock::now() < deadline)
    queue_->changed.wait_until(lock, deadline);
}

bool BackgroundWriter::finish() {
  Lock lock(queue_->mutex);
  queue_->closing = true;
  queue_->changed.notify_all();
  for (bool moving = thread_.joinable(); moving && !queue_->done;) {
    const std::uint64_t before = queue_->progress;
    const auto deadline = steady_clock::now() + reader_timeout;
    while (!queue_->done && steady_clock::now() < deadline) queue_->changed.wait_until(lock, deadline);
    moving = queue_->rendering || queue_->progress != before;
  }
  const bool done = queue_->done;
  lock.unlock();
  if (!thread_.joinable()) return done;
  if (done)
    thread_.join();
  else
    thread_.detach();
  return done;
}

}  // namespace gatord::support
