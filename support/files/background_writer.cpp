#include "support/files/background_writer.hpp"

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <utility>

#include "support/files/file.hpp"
#include "support/text/text.hpp"

namespace gatord::support {
namespace {

constexpr auto reader_timeout = std::chrono::seconds(2);

}  // namespace

/// Shared with the thread, which is left behind if it is stuck in a write when the program ends.
struct BackgroundWriter::Queue {
  struct Item {
    std::size_t weight = 0;
    std::function<std::string()> render;
  };

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Item> items;
  std::size_t weight = 0;
  std::uint64_t skipped = 0;
  std::uint64_t progress = 0;
  bool rendering = false;
  bool closing = false;
  bool done = false;

  bool admit() {
    if (weight < max_queued_bytes && !done) return true;
    ++skipped;
    return false;
  }

  void note_skipped() {
    if (skipped == 0) return;
    items.push_back({0, [count = std::exchange(skipped, 0)] {
                       return "[skipped " + counted(count, "message") +
                              ": the output is slower than the agents; all data still counts]\n";
                     }});
  }

  void run(const Output& output) {
    constexpr std::size_t piece = 4096;
    std::unique_lock lock(mutex);
    while (!done) {
      if (items.empty()) note_skipped();
      changed.wait(lock, [this] { return closing || !items.empty(); });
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
  const std::lock_guard lock(queue_->mutex);
  return queue_->admit();
}

void BackgroundWriter::write(std::string text) {
  const std::size_t weight = text.capacity();
  write(weight, [text = std::move(text)]() mutable { return std::move(text); });
}

void BackgroundWriter::write(std::size_t weight, std::function<std::string()> render) {
  constexpr std::size_t overhead = 128;
  const std::lock_guard lock(queue_->mutex);
  if (!queue_->admit()) return;
  queue_->note_skipped();
  queue_->weight += weight + overhead;
  queue_->items.push_back({weight + overhead, std::move(render)});
  queue_->changed.notify_all();
}

void BackgroundWriter::write_always(std::string text) {
  const std::lock_guard lock(queue_->mutex);
  queue_->note_skipped();
  queue_->items.push_back({0, [text = std::move(text)] { return text; }});
  queue_->changed.notify_all();
}

void BackgroundWriter::flush() {
  std::unique_lock lock(queue_->mutex);
  queue_->changed.wait_for(lock, reader_timeout, [this] { return queue_->weight == 0 || queue_->done; });
}

bool BackgroundWriter::finish() {
  std::unique_lock lock(queue_->mutex);
  queue_->closing = true;
  queue_->changed.notify_all();
  for (bool moving = thread_.joinable(); moving && !queue_->done;) {
    const std::uint64_t before = queue_->progress;
    queue_->changed.wait_for(lock, reader_timeout, [this] { return queue_->done; });
    moving = queue_->rendering || queue_->progress != before;
  }
  const bool done = queue_->done;
  lock.unlock();
  if (thread_.joinable()) done ? thread_.join() : thread_.detach();
  return done;
}

}  // namespace gatord::support
