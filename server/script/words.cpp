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

std::size_t word_length(std::string_view text) {
  constexpr std::string_view separators = " \t\r\v\f<>=!#";
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (separators.find(text[i]) != std::string_view::npos || text.substr(i).starts_with(no_break_space)) return i;
  }
  return text.size();
}

/// The character that a quoted text begins with, and how many bytes spell it.
std::pair<char, std::size_t> first_quoted_character(std::string_view text) {
  constexpr std::string_view escapes = "\\\"'nrt";
  constexpr std::string_view meanings = "\\\"'\n\r\t";
  if (text.size() < 2 || text[0] != '\\') return {text[0], 1};
  if (const std::size_t known = escapes.find(text[1]); known != std::string_view::npos) return {meanings[known], 2};
  if (text[1] == 'x' && text.size() > 3) {
    if (const auto byte = support::parse_integer<std::uint8_t>(text.substr(2, 2), 16))
      return {static_cast<char>(*byte), 4};
  }
  return {text[0], 1};
}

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
  const std::string_view word = rest_.substr(0, is_operator ? rest_.find_first_not_of(operators) : word_length(rest_));
  rest_.remove_prefix(word.size());
  return {std::string(word)};
}

std::string Words::read_quoted(std::string_view closer) {
  std::string text;
  while (!rest_.starts_with(closer)) {
    if (rest_.empty()) throw support::Error("a quote is not closed");
    const auto [character, length] = first_quoted_character(rest_);
    text += character;
    rest_.remove_prefix(length);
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
  const auto choices = [&] { return fmt::format("{} ({})", wanted, fmt::join(keywords, " ")); };
  // The list is written out only for an error.
  const std::string word = next(at_end() ? choices() : "").text;
  const auto found = std::ranges::find(keywords, support::lower(word));
  if (found == keywords.end()) refuse(choices(), word);
  return static_cast<std::size_t>(found - keywords.begin());
}

std::uint64_t Words::integer(std::string_view wanted, std::uint64_t most) {
  const std::string word = next(wanted).text;
  const bool hex = support::lower(word).starts_with("0x");
  const auto value = support::parse_integer<std::uint64_t>(std::string_view(word).substr(hex ? 2 : 0), hex ? 16 : 10);
  if (!value || *value > most) refuse(fmt::format("{} from 0 to {}", wanted, most), word);
  return *value;
}

std::string Words::next_before_tolerance(std::string_view wanted) {
  const std::string_view start = at_end() ? "" : rest_;
  Word word = next(wanted);
  if (word.quoted) return word.text;
  for (const std::string_view sign : tolerance_signs) {
    const std::size_t at = word.text.find(sign);
    if (at == std::string::npos || at == 0) continue;
    word.text.resize(at);
    rest_ = start.substr(at);
  }
  return word.text;
}

std::string Words::quantity(std::string_view wanted) {
  std::string text = next_before_tolerance(wanted);
  if (!support::parse_number(text) || at_end()) return text;
  // What follows can be a remark with an open quote, in GatordMock's files.
  if (std::ranges::any_of(quotes, [this](const auto& quote) { return rest_.starts_with(quote.first); })) return text;
  Words ahead = *this;
  const std::string unit = ahead.next_before_tolerance(wanted);
  if (unit != "%" && !support::parse_time_unit(unit) && !support::parse_size_unit(unit)) return text;
  *this = ahead;
  return text + unit;
}

bool Words::accept_tolerance_sign() {
  if (at_end()) return false;
  for (const std::string_view sign : tolerance_signs) {
    if (!rest_.starts_with(sign)) continue;
    rest_.remove_prefix(sign.size());
    return true;
  }
  return false;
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
