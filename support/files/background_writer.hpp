#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>

namespace gatord::support {

/// Writes to a descriptor from a thread of its own, so that a stalled terminal or an unread pipe holds up nobody.
/// What does not fit in its queue is skipped, and it says how much.
class BackgroundWriter {
 public:
  static constexpr std::size_t max_queued_bytes = 8U << 20;

  /// Takes a piece of text, on the writer's thread. After an error it gets no more.
  using Output = std::function<std::error_code(std::string_view)>;

  explicit BackgroundWriter(int descriptor);
  explicit BackgroundWriter(Output output);
  BackgroundWriter(const BackgroundWriter&) = delete;
  BackgroundWriter& operator=(const BackgroundWriter&) = delete;
  ~BackgroundWriter() { finish(); }

  /// Whether it is worth making more text. If not, one more item counts as skipped.
  bool has_room();

  void write(std::string text);
  /// For what must not be skipped, however full the queue is.
  void write_always(std::string text);
  /// `render` runs on the writer's thread. `weight` estimates the memory that it holds until then.
  void write(std::size_t weight, std::function<std::string()> render);

  /// Waits until all that `write` took is written, or for 2 s at most.
  void flush();
  /// Writes the rest for as long as the reader makes progress. Returns whether the reader took everything.
  bool finish();

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
  std::thread thread_;
};

}  // namespace gatord::support
