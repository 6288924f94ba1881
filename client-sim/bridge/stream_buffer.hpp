#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/framer.hpp"

namespace gatord::sim {

/// One application's stream on its way to the server.
///
/// At first it also keeps what was sent, so that the stream can start again on another connection. That counts towards
/// the capacity, and is given up before any packet is refused.
class StreamBuffer {
 public:
  explicit StreamBuffer(std::size_t capacity) : capacity_(capacity) {}

  /// Takes all of the packet or nothing, and says which.
  bool push(protocol::Bytes packet);

  /// The next bytes to send. They stay valid until `advance`, `rewind` or `discard`, whatever is pushed meanwhile.
  [[nodiscard]] protocol::Bytes front() const { return protocol::Bytes(blocks_.front()).subspan(front_offset_); }
  /// Notes that so many bytes of `front` were sent.
  void advance(std::size_t size);

  [[nodiscard]] bool can_rewind() const { return can_rewind_; }
  /// Makes all bytes unsent again.
  void rewind();
  void forget_sent();
  /// Frees all bytes, and gives the number of unsent ones.
  std::size_t discard();

  [[nodiscard]] std::uint64_t sent() const { return sent_; }
  [[nodiscard]] std::size_t unsent() const { return unsent_; }

  /// Whether a server would take what was sent for a whole stream.
  [[nodiscard]] bool sent_looks_whole() const;

 private:
  std::size_t capacity_;
  std::deque<protocol::Buffer> blocks_;
  std::deque<protocol::Buffer> sent_blocks_;
  std::size_t front_offset_ = 0;
  std::uint64_t sent_ = 0;
  std::size_t unsent_ = 0;
  protocol::Framer sent_packets_;
  bool can_rewind_ = true;
};

}  // namespace gatord::sim
