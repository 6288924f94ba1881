#pragma once

// A connection is a greeting, and then messages with nothing to find their framing again by:
//
//   type (1 byte) | length (u32, little-endian) | body
//
// The real client can corrupt its own stream, and what follows then may look like messages. So decoding ends at the
// first fault.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "gatord/protocol/annotate/messages.hpp"
#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/detail/annotation_fields.hpp"
#include "gatord/protocol/problem.hpp"

namespace gatord::protocol::annotate {

/// Whether these first bytes are meant as a greeting, right or wrong.
bool looks_like_greeting(Bytes start);

/// Takes a connection's bytes in any pieces. It holds at most one message, and of an image only its first bytes.
class Decoder {
 public:
  explicit Decoder(std::size_t longest_body = 16U << 20) : longest_body_(longest_body) {}

  /// Calls `visit` with each whole message, as its own type.
  template <class Visit>
  void feed(Bytes input, Visit&& visit) {
    while (!input.empty()) {
      if (state_ == State::messages && pending_.empty()) input = input.subspan(take_whole_messages(input, visit));
      if (input.empty() || !take_piece(input)) continue;
      if (!decode(pending_, pending_.data() + pending_.size(), visit)) continue;
      offset_ += detail::size_of_message(pending_.data());
      ++messages_;
      pending_.clear();
    }
  }

  /// Null until a valid one has come.
  [[nodiscard]] const Greeting* greeting() const { return greeting_ ? &*greeting_ : nullptr; }
  /// A number of bytes that does not reach past the greeting.
  [[nodiscard]] std::size_t greeting_bytes_wanted() const;
  [[nodiscard]] const std::optional<Problem>& fault() const { return fault_; }
  /// If the stream ended here: what is wrong with that.
  [[nodiscard]] std::optional<Problem> unfinished() const;

  /// Of the message that is being visited, is under way, or has the fault.
  [[nodiscard]] const std::uint64_t& offset() const { return offset_; }
  /// Those that were visited, as of the end of the last `feed`.
  [[nodiscard]] std::uint64_t messages() const { return messages_; }
  /// Its bytes so far, if it is not whole. For a fault, a few of its first ones.
  [[nodiscard]] Bytes pending() const { return pending_; }
  [[nodiscard]] bool is_decoding() const { return state_ != State::over; }

 private:
  enum class State : std::uint8_t { greeting, messages, over };

  template <class Visit>
  std::size_t take_whole_messages(Bytes input, Visit& visit) {
    const std::size_t longest = std::min(longest_body_, longest_usual);
    const std::uint8_t* const end = input.data() + input.size();
    const std::uint8_t* at = input.data();
    std::uint64_t messages = messages_;
    for (std::size_t left = input.size(); left >= header_size; ++messages) {
      const std::uint64_t size = detail::size_of_message(at);
      // The slow way also checks the type and the limits.
      if (size > left || size > longest || !detail::is_type(*at)) [[unlikely]]
        break;
      if (!decode({at, size}, end, visit)) {
        at = end;
        break;
      }
      at += size;
      left -= size;
      offset_ += size;
    }
    messages_ = messages;
    return static_cast<std::size_t>(at - input.data());
  }

  template <class Visit>
  [[gnu::always_inline]] bool decode(Bytes message, const std::uint8_t* readable_end, Visit& visit) {
    detail::Fields fields(message.subspan(header_size), readable_end, time_tail_);
    detail::visit_message(static_cast<Type>(message[0]), load<std::uint32_t>(&message[1]), fields, visit);
    if (fields.ok()) [[likely]]
      return true;
    refuse_body(message, fields.fault());
    return false;
  }

  /// Moves bytes from `input` to `pending_`, and says whether a message is whole there.
  bool take_piece(Bytes& input);
  void take_greeting();
  void refuse_body(Bytes message, detail::Fields::Fault fault);
  void fail(Problem problem);

  /// The client's limit for a text, and some more. It is also the most that is kept of a visual.
  static constexpr std::size_t longest_usual = 36U << 10;

  std::size_t longest_body_;
  State state_ = State::greeting;
  std::optional<Greeting> greeting_;
  std::optional<Problem> fault_;
  std::uint64_t offset_ = 0;
  std::uint64_t messages_ = 0;
  std::uint64_t taken_ = 0;  ///< Of the message under way, with the bytes of an image that were passed over.
  Buffer pending_;
  detail::TimeTail time_tail_;
};

}  // namespace gatord::protocol::annotate
