#include "server/script/words.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/error.hpp"
#include "support/text/text.hpp"

namespace gatord::script {
namespace {

constexpr std::string_view blanks = " \t\r\v\f";
constexpr std::string_view operators = "<>=!";

/// Word processors turn straight quotes into curly ones.
constexpr std::array<std::pair<std::string_view, std::string_view>, 3> quotes{
    {{"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}}};
constexpr std::array<std::string_view, 3> tolerance_signs{"+-", "+/-", "\u00b1"};
constexpr std::string_view no_break_space = "\u00a0";

}  // namespace

bool Words::at_end() {
  while (!rest_.empty() && (blanks.find(rest_[0]) != std::string_view::npos || rest_.starts_with(no_break_space))) {
    rest_.remove_prefix(support::first_character(rest_).size);
  }
  return rest_.empty() || rest_.starts_with('#');
}

Words::Word Words::next(std::string_view wanted) {
  if (at_end()) throw support::Error(fmt::format("expected {}, but the line ends", wanted));
  for (const auto& [opener, closer] : quotes) {
    if (!rest_.starts_with(opener)) continue;
    rest_.remove_prefix(opener.size());
    return {read_quoted(closer), true};
  }
  const bool is_operator = operators.find(rest_[0]) != std::string_view::npos;
  std::string_view word =
      rest_.substr(0, is_operator ? rest_.find_first_not_of(operators) : rest_.find_first_of(" \t\r\v\f<>=!#"));
  word = word.substr(0, word.find(no_break_space));
  rest_.remove_prefix(word.size());
  return {std::string(word)};
}

std::string Words::read_quoted(std::string_view closer) {
  std::string text;
  while (!rest_.starts_with(closer)) {
    if (rest_.empty()) throw support::Error("a quote is not closed");
    const char escaped = rest_.size() > 1 && rest_[0] == '\\' ? rest_[1] : '\0';
    const auto byte = escaped == 'x' && rest_.size() > 3 ? support::parse_integer<std::uint8_t>(rest_.substr(2, 2), 16)
                                                         : std::nullopt;
    const std::size_t known = std::string_view("\\\"'nrt").find(escaped);
    if (byte)
      text += static_cast<char>(*byte);
    else
      text += known != std::string_view::npos ? "\\\"'\n\r\t"[known] : rest_[0];
    rest_.remove_prefix(byte ? 4 : known != std::string_view::npos ? 2 : 1);
  }
  rest_.remove_prefix(closer.size());
  return text;
}

bool Words::accept(std::string_view keyword) {
  if (at_end() || support::lower(peek().text) != keyword) return false;
  next(keyword);
  return true;
}

std::size_t Words::choose(std::string_view wanted, const std::vector<std::string>& keywords) {
  const std::string choices = fmt::format("{} ({})", wanted, fmt::join(keywords, " "));
  const std::string word = next(choices).text;
  const auto found = std::ranges::find(keywords, support::lower(word));
  if (found == keywords.end()) refuse(choices, word);
  return static_cast<std::size_t>(found - keywords.begin());
}

std::uint64_t Words::integer(std::string_view wanted, std::uint64_t most) {
  const std::string word = next(wanted).text;
  const bool hex = support::lower(word).starts_with("0x");
  const auto value = support::parse_integer<std::uint64_t>(std::string_view(word).substr(hex ? 2 : 0), hex ? 16 : 10);
  if (!value || *value > most) refuse(fmt::format("{} from 0 to {}", wanted, most), word);
  return *value;
}

std::string Words::quantity(std::string_view wanted) {
  // A tolerance may follow without a space.
  const auto piece = [wanted](Words& words) {
    const std::string_view rest = words.at_end() ? "" : words.rest_;
    Word word = words.next(wanted);
    for (const std::string_view sign : tolerance_signs) {
      if (const std::size_t at = word.text.find(sign); !word.quoted && at != std::string::npos && at > 0) {
        word.text.resize(at);
        words.rest_ = rest.substr(at);
      }
    }
    return word.text;
  };
  std::string text = piece(*this);
  // What follows can be a remark with an open quote, in GatordMock's files.
  if (Words ahead = *this; support::parse_number(text) && !ahead.at_end() && ahead.rest_.find_first_of("\"'") != 0 &&
                           !ahead.rest_.starts_with(quotes.back().first)) {
    if (const std::string unit = piece(ahead);
        unit == "%" || support::parse_time_unit(unit) || support::parse_size_unit(unit))
      text += piece(*this);
  }
  return text;
}

bool Words::accept_tolerance_sign() {
  return !at_end() && std::ranges::any_of(tolerance_signs, [this](std::string_view sign) {
    const bool found = rest_.starts_with(sign);
    if (found) rest_.remove_prefix(sign.size());
    return found;
  });
}

support::Duration Words::duration() {
  constexpr std::string_view wanted = "a duration such as 10ms, 2s or 500 (microseconds)";
  const std::string text = quantity(wanted);
  const auto duration = support::parse_duration(text, std::chrono::microseconds(1));
  if (!duration) refuse(wanted, text);
  return *duration;
}

support::Duration Words::duration_with_unit() {
  constexpr std::string_view wanted = "a duration with its unit, such as 5s or 500ms";
  const std::string text = quantity(wanted);
  const auto duration = support::parse_duration(text, std::chrono::microseconds(1));
  if (!duration || support::parse_number(text).value_or(0) != 0) refuse(wanted, text);
  return *duration;
}

std::string Words::quoted(std::string_view text) {
  std::string out = "\"";
  while (!text.empty()) {
    const support::Character character = support::first_character(text);
    const std::string_view bytes = text.substr(0, character.size);
    text.remove_prefix(character.size);
    if (character.valid && !support::is_control(character.code)) {
      out.append(bytes == "\"" || bytes == "\\" ? "\\" : "").append(bytes);
      continue;
    }
    for (const char byte : bytes) out += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(byte));
  }
  return out + '"';
}

void Words::require_end() {
  if (!at_end()) refuse("the end of the line", rest_);
}

void Words::refuse(std::string_view wanted, std::string_view seen) {
  throw support::Error(fmt::format("expected {}, but found \"{}\"", wanted, seen.substr(0, 80)));
}

}  // namespace gatord::script
