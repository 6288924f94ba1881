#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gatord::support {

struct Character {
  char32_t code;  ///< The byte itself, if it is not valid.
  std::size_t size;
  bool valid;
};

/// The UTF-8 character at the front of a text that is not empty.
Character first_character(std::string_view text);

/// Whether a character moves the cursor, changes the direction of writing or upsets an XML parser.
bool is_control(char32_t code);

/// Spells out control characters and invalid UTF-8 (`\n`, `\x1b`, `\u202e`), except the ASCII ones in `keep`.
std::string printable(std::string_view text, std::string_view keep = {});

/// Printable, and with entities for the characters that mean something in XML and HTML.
std::string markup_text(std::string_view text);

/// Printable, and shown as code in Markdown, in a table too. So it makes no link, mention or markup.
std::string markdown_text(std::string_view text);

/// Terminal cells that printable text takes.
std::size_t display_width(std::string_view text);

/// Breaks printable text into lines of at most `width` cells, at spaces where it can.
std::vector<std::string_view> wrap(std::string_view text, std::size_t width);

std::string lower(std::string_view text);
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

/// The lines of a text file, trimmed, whatever its line ends and with or without a byte order mark.
std::vector<std::string_view> lines_of(std::string_view text);

/// `; did you mean "x"?` for the candidate nearest to `name`. Empty if none is near.
std::string suggestion(std::string_view name, const std::vector<std::string>& candidates);

/// The position of a word among lower-case names, in any letter case. Throws Error if it is none of them.
std::size_t choose(std::string_view word, std::span<const std::string_view> names);

/// With `*` and `?`. Not fnmatch: brackets and backslashes are common in names, and a name may hold a NUL.
bool matches_glob(std::string_view pattern, std::string_view text);

/// "token 17" gives "token #".
std::string without_numbers(std::string_view name);

/// Sorts "token 9" before "token 10".
struct NaturalOrder {
  bool operator()(std::string_view left, std::string_view right) const;
};

/// "1 agent", "2 agents".
std::string counted(std::uint64_t count, std::string_view noun);

/// A number that fills the whole text and fits the type.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value, base);
  return result.ec == std::errc{} && result.ptr == end ? std::optional(value) : std::nullopt;
}

}  // namespace gatord::support
