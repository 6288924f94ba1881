#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <utility>

#include "protocol/preload/marks.hpp"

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
  /// The end is not marked while anything else is still unsaid.
  void end();

 private:
  void put_waiting();

  std::function<bool(protocol::Bytes)> put_;
  std::mutex mutex_;
  bool started_ = false;
  std::deque<Mark> waiting_;
  std::uint64_t drops_ = 0;  ///< Those that no mark has reported yet.
};

}  // namespace gatord::preload
