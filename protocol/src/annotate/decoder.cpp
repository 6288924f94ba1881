#include "gatord/protocol/annotate/decoder.hpp"

#include <array>
#include <utility>

namespace gatord::protocol::annotate {
namespace {

constexpr std::string_view annotate_word = "ANNOTATE ";
constexpr std::string_view gator_py_line = "SCRIPT STACK 1\n";
constexpr std::size_t line_size = annotate_word.size() + 2;

std::size_t greeting_size(int version) { return line_size + (version >= 3 ? 9 : 8); }

bool could_begin(std::string_view start, std::string_view whole) {
  return whole.starts_with(start.substr(0, whole.size()));
}

}  // namespace

std::string_view name_of(Type type) {
  constexpr std::array<std::string_view, 16> names{"text",
                                                   "coloured text",
                                                   "channel name",
                                                   "group name",
                                                   "visual",
                                                   "marker",
                                                   "coloured marker",
                                                   "counter",
                                                   "counter value",
                                                   "activity switch",
                                                   "track",
                                                   "job",
                                                   "view name",
                                                   "job start",
                                                   "job dependencies",
                                                   "job stop"};
  return names.at(static_cast<std::size_t>(type) - 1);
}

bool looks_like_greeting(Bytes start) {
  const std::string_view text = as_text(start);
  // A text about annotations can begin with the word too.
  const bool is_binary =
      text.size() < greeting_size(1) || text.substr(0, greeting_size(1)).find('\0') != std::string_view::npos;
  const bool has_line = text.size() >= line_size && text.starts_with(annotate_word) && text[line_size - 1] == '\n';
  return has_line || (text.starts_with("ANNO") && is_binary) || text.starts_with(gator_py_line);
}

std::size_t Decoder::greeting_bytes_wanted() const {
  const std::string_view text = as_text(pending_);
  if (text.size() < line_size) return line_size - text.size();
  return (text.starts_with('S') ? gator_py_line.size() : greeting_size(text[annotate_word.size()] - '0')) - text.size();
}

void Decoder::take_greeting() {
  const std::string_view text = as_text(pending_);
  // Only at these two sizes, so that a fault reads the same under any split.
  if (text.size() != line_size && greeting_bytes_wanted() > 0) return;
  const int version = text[annotate_word.size()] - '0';
  if (!could_begin(text, gator_py_line) &&
      !(text.starts_with(annotate_word) && version >= 1 && version <= 5 && text[line_size - 1] == '\n'))
    return fail({Code::bad_greeting, 0, "greeting", excerpt(text), "\"ANNOTATE 1\" to \"ANNOTATE 5\", and a newline"});
  if (greeting_bytes_wanted() > 0) return;
  if (text == gator_py_line) {
    greeting_ = {.version = 1, .is_gator_py = true};
  } else {
    greeting_ = {static_cast<std::uint8_t>(version), load<std::uint32_t>(&pending_[line_size]),
                 load<std::uint32_t>(&pending_[line_size + 4]), version >= 3 && pending_.back() != 0};
  }
  state_ = greeting_->is_gator_py ? State::over : State::messages;
  offset_ = pending_.size();
  pending_.clear();
}

bool Decoder::take_piece(Bytes& input) {
  const auto take = [&](std::uint64_t wanted, std::size_t most_kept) {
    const Bytes piece = input.first(std::min<std::uint64_t>(wanted, input.size()));
    Writer(pending_).bytes(piece.first(std::min(piece.size(), most_kept - pending_.size())));
    input = input.subspan(piece.size());
    return piece.size();
  };
  if (state_ == State::over) {
    input = {};
    return false;
  }
  if (state_ == State::greeting) {
    take(greeting_bytes_wanted(), SIZE_MAX);
    take_greeting();
    return false;
  }
  if (pending_.size() < header_size) {
    take(header_size - pending_.size(), SIZE_MAX);
    taken_ = pending_.size();
    if (!detail::is_type(pending_[0]))
      fail({Code::unknown_annotation, offset_, "message type", std::to_string(pending_[0]), "1 to 16"});
    if (fault_ || pending_.size() < header_size) return false;
  }
  const std::uint64_t size = detail::size_of_message(pending_.data());
  const bool is_visual = static_cast<Type>(pending_[0]) == Type::visual;
  if (!is_visual && size - header_size > longest_body_) {
    fail({Code::oversized_packet, offset_ + 1, "length", std::to_string(size - header_size),
          "at most " + std::to_string(longest_body_)});
    return false;
  }
  taken_ += take(size - taken_, is_visual ? longest_usual : SIZE_MAX);
  return taken_ == size;
}

void Decoder::refuse_body(Bytes message, detail::Fields::Fault fault) {
  constexpr std::size_t most_shown = 64;
  const std::uint64_t at = offset_ + static_cast<std::uint64_t>(fault.at - message.data());
  const std::string field = "body of a " + std::string(name_of(static_cast<Type>(message[0])));
  Problem problem = fault.is_overlong
                        ? Problem{Code::overlong_integer, at, field, "an integer that goes on",
                                  "5 bytes, or 10 for a time or a value"}
                        : Problem{Code::short_body, at, field,
                                  std::to_string(load<std::uint32_t>(&message[1])) + " bytes", "all of its fields"};
  const Bytes shown = message.first(std::min(message.size(), most_shown));
  pending_ = Buffer(shown.begin(), shown.end());
  fail(std::move(problem));
}

void Decoder::fail(Problem problem) {
  fault_ = std::move(problem);
  state_ = State::over;
}

std::optional<Problem> Decoder::unfinished() const {
  if (state_ == State::greeting)
    return Problem{Code::bad_greeting, 0, "greeting", "only " + excerpt(as_text(pending_)), "a whole one"};
  if (state_ == State::over || pending_.empty()) return std::nullopt;
  return Problem{Code::cut_annotation, offset_, "last message",
                 std::to_string(taken_) + " bytes of a " + std::string(name_of(static_cast<Type>(pending_[0]))),
                 "a whole message"};
}

}  // namespace gatord::protocol::annotate
