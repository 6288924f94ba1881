#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <utility>

#include "protocol/preload/marks.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::preload {

/// Keeps the library's marks until the stream can take them. Any thread may use it.
class Marker {
 public:
  static constexpr std::size_t most_waiting = 128;

  /// `put` must not wait, and gives whether there was room.
  explicit Marker(std::function<bool(protocol::Bytes)> put) : put_(std::move(put)) {}

  /// Marks wait for this, since nothing may come before the end of the handshake.
  void start();
  void add(Mark mark);
  void count_drop();
  /// Tries again with those that found no room.
  void retry();
  /// For before the last capture. Only then does `end` mark anything.
  void prepare_end();
  /// The end is not marked while anything else is still unsaid.
  void end();
  /// The application has done more, so the last capture was not the last. Gives true if the end was marked already.
  /// Another start then takes it back.
  bool resume();
  /// For after `prepare_end`.
  bool was_resumed();

 private:
  enum class Stage : std::uint8_t { handshake, open, ending, ended };

  void open() GATORD_REQUIRES(mutex_);
  void put_waiting() GATORD_REQUIRES(mutex_);

  std::function<bool(protocol::Bytes)> put_;
  support::Mutex mutex_;
  Stage stage_ GATORD_GUARDED_BY(mutex_) = Stage::handshake;
  std::deque<Mark> waiting_ GATORD_GUARDED_BY(mutex_);
  std::uint64_t drops_ GATORD_GUARDED_BY(mutex_) = 0;  ///< Those that no mark has reported yet.
};

}  // namespace gatord::preload
