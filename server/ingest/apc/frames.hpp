#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/detail/apc.hpp"

namespace gatord::ingest::apc {

using protocol::apc::Frame;

/// A capture's data file.
struct DataFile {
  std::uint64_t size = 0;
  std::function<void(std::uint64_t offset, std::span<std::uint8_t> into)> read;  ///< Fills all of it, or throws.
};

/// Whole frames that lie next to each other.
struct Extent {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// Reads the frames of an extent through a window, so that no frame has to fit in memory.
class FrameReader {
 public:
  explicit FrameReader(const DataFile& file) : file_(file) {}

  void enter(Extent extent);
  /// Moves to the next frame. False at the end of the extent, and at a frame that is empty or reaches past that end.
  bool next();

  [[nodiscard]] Frame kind() const { return kind_; }
  /// Of this frame with its length. After `next` has given false, `begin` is where it stopped, and `end` what the
  /// length there claims.
  [[nodiscard]] Extent frame() const { return frame_; }
  [[nodiscard]] bool has_more() const { return at_ < frame_.end; }

  /// Nothing if the frame ends inside it, or it has more than 64 bits.
  std::optional<std::int64_t> integer() {
    constexpr std::size_t longest = 10;
    const protocol::Bytes bytes = peek(longest, frame_.end);
    const auto [value, size] = protocol::load_integer<longest>(bytes.data(), bytes.size());
    at_ += size;
    return size > 0 ? std::optional(value) : std::nullopt;
  }
  /// The next of the frame's bytes, and no more than `most`. They are valid until the next call. Empty at its end.
  protocol::Bytes take(std::size_t most = SIZE_MAX);
  /// Up to a NUL, or to the end of the frame. Only the last 256 bytes are kept.
  std::string text();

 private:
  /// At least `size` bytes, unless `end` is nearer.
  protocol::Bytes peek(std::size_t size, std::uint64_t end) {
    if (std::min(at_ + size, end) > window_.end) fill();
    if (at_ >= end) return {};
    return protocol::Bytes(buffer_).subspan(at_ - window_.begin, std::min(window_.end, end) - at_);
  }
  void fill();

  const DataFile& file_;
  protocol::Buffer buffer_;
  Extent window_;
  Extent frame_;
  std::uint64_t end_ = 0;
  std::uint64_t at_ = 0;
  Frame kind_{};
};

struct Sample {
  std::uint32_t key = 0;
  std::uint32_t core = 0;
  std::int64_t thread = 0;
  std::int64_t time = 0;  ///< From the start of the capture.
  std::int64_t value = 0;
};

/// For a frame of counters. It stops, and gives false, at what cannot be a sample.
template <class OnSample>
bool for_each_sample(FrameReader& frames, OnSample on_sample) {
  constexpr std::int64_t most_cores = protocol::uid_space;
  std::int64_t time = 0;
  std::int64_t thread = 0;
  std::int64_t core = frames.integer().value_or(-1);
  while (frames.has_more()) {
    const std::int64_t key = frames.integer().value_or(-1);
    const std::optional<std::int64_t> value = frames.integer();
    if (!value || key < 0 || key > UINT32_MAX) return false;
    if (key == protocol::apc::time_key) {
      time = *value;
      thread = 0;
    } else if (key == protocol::apc::thread_key) {
      thread = *value;
    } else if (key == protocol::apc::core_key) {
      core = *value;
    } else {
      if (core < 0 || core >= most_cores) return false;
      on_sample(Sample{static_cast<std::uint32_t>(key), static_cast<std::uint32_t>(core), thread, time, *value});
    }
  }
  return true;
}

}  // namespace gatord::ingest::apc
