#pragma once

// What the preload library adds to Arm NN's stream, and gatord::agent to its own.
//
// A mark is a packet of timeline messages with one label, to which nothing refers. gatord passes such packets on
// without decoding them. The text is "gatord-preload WORD NUMBER", and the GUID is a hash of the text.

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/packet.hpp"

namespace gatord::preload {

struct Mark {
  enum Kind : std::uint8_t {
    start,
    end,                 ///< All that the agent had to send has been written.
    dropped,             ///< That many packets, since the last such mark.
    loading,             ///< One call of LoadNetwork took that many nanoseconds.
    optimizing,          ///< The same for Optimize.
    open,                ///< As `start`, from an agent other than Arm NN.
    dropped_inferences,  ///< gatord::agent dropped that many, since the last such mark.
    dropped_jobs,        ///< The same for runs of the selected job.
    unknown,             ///< Of a later library.
  };
  Kind kind = unknown;
  std::uint64_t number = 0;
  bool operator==(const Mark&) const = default;
};

namespace detail {

inline constexpr std::string_view mark_prefix = "gatord-preload ";
inline constexpr std::array<std::string_view, Mark::unknown> mark_words{
    "start", "end", "dropped", "loading", "optimizing", "open", "dropped-inferences", "dropped-jobs"};
inline constexpr std::string_view label_prefix = "UTF-8''";

/// FNV-1a, with the top bit set as in every label's GUID.
constexpr std::uint64_t guid_of(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<std::uint8_t>(c)) * 0x100000001b3;
  return hash | std::uint64_t{1} << 63;
}

}  // namespace detail

inline protocol::Buffer encode_mark(Mark mark, protocol::ByteOrder order = protocol::native_order) {
  std::string text(detail::mark_prefix);
  text.append(detail::mark_words.at(mark.kind)).append(" ").append(std::to_string(mark.number));
  protocol::Buffer packet;
  protocol::Writer out(packet, order);
  write_packet(out, protocol::PacketKind::timeline_messages, [&] {
    out.u32(0);
    out.u64(detail::guid_of(text));
    out.string(text);
  });
  return packet;
}

/// For a packet of timeline messages. Nothing unless it is a mark.
inline std::optional<Mark> decode_mark(const protocol::Packet& packet) {
  constexpr std::size_t text_offset = 16;
  const protocol::Bytes body = packet.body;
  if (body.size() <= text_offset || protocol::load<std::uint32_t>(body.data()) != 0) return std::nullopt;
  const std::uint64_t size = protocol::load<std::uint32_t>(&body[12], packet.order);
  if (size == 0 || text_offset + protocol::padded(size) != body.size()) return std::nullopt;
  std::string_view text = protocol::as_text(body.subspan(text_offset, static_cast<std::size_t>(size - 1)));
  if (!text.starts_with(detail::mark_prefix) ||
      protocol::load<std::uint64_t>(&body[4], packet.order) != detail::guid_of(text))
    return std::nullopt;

  text.remove_prefix(detail::mark_prefix.size());
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(text.size(), word.size() + 1));
  Mark mark{static_cast<Mark::Kind>(std::ranges::find(detail::mark_words, word) - detail::mark_words.begin())};
  if (std::from_chars(text.data(), text.data() + text.size(), mark.number).ec != std::errc()) return Mark{};
  return mark;
}

/// Arm NN refuses a label that is not ASCII, and never returns from one that does not fit in a packet.
inline constexpr std::size_t longest_label = 4000;

inline bool needs_escaping(std::string_view label) {
  const auto is_foreign = [](char c) { return static_cast<std::uint8_t>(c) > 127; };
  return std::ranges::any_of(label, is_foreign) || label.starts_with(detail::label_prefix);
}

/// As in RFC 8187: "UTF-8''", and then %XX for each byte over 127 and for each percent sign.
inline std::string escape_label(std::string_view label) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string text(detail::label_prefix);
  for (const char c : label) {
    if (text.size() + 3 > longest_label) break;
    const auto byte = static_cast<std::uint8_t>(c);
    if (byte > 127 || c == '%')
      text.append({'%', digits[byte >> 4], digits[byte & 15]});
    else
      text += c;
  }
  return text;
}

/// Nothing unless `escape_label` made it.
inline std::optional<std::string> unescape_label(std::string_view text) {
  if (!text.starts_with(detail::label_prefix)) return std::nullopt;
  std::string label;
  for (std::size_t at = detail::label_prefix.size(); at < text.size(); ++at) {
    auto byte = static_cast<std::uint8_t>(text[at]);
    if (byte == '%') {
      const std::string_view digits = text.substr(at + 1, 2);
      const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr;
      if (end - digits.data() != 2) return std::nullopt;
      at += 2;
    }
    label += static_cast<char>(byte);
  }
  return label;
}

}  // namespace gatord::preload
