#include "support/text/text.hpp"

#include <algorithm>
#include <clocale>
#include <cstddef>
#include <cwchar>
#include <numeric>
#include <tuple>

#include <boost/nowide/utf/utf.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/error.hpp"

namespace gatord::support {
namespace {

std::size_t cell_width(char32_t code) {
  // Our own locale, since the user's may not be UTF-8.
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = ::uselocale(utf8);
  const int width = ::wcwidth(static_cast<wchar_t>(code));
  ::uselocale(before);
  return width < 0 ? 1 : static_cast<std::size_t>(width);
}

/// Exact if it is below `limit`.
std::size_t edit_distance(std::string_view a, std::string_view b, std::size_t limit) {
  if (std::max(a.size(), b.size()) - std::min(a.size(), b.size()) >= limit) return limit;
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replace = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
    if (std::ranges::min(row) >= limit) return limit;
  }
  return row.back();
}

}  // namespace

Character first_character(std::string_view text) {
  namespace utf = boost::nowide::utf;
  const char* end = text.data();
  const utf::code_point code = utf::utf_traits<char>::decode(end, text.data() + text.size());
  if (code == utf::illegal || code == utf::incomplete) return {static_cast<unsigned char>(text[0]), 1, false};
  return {code, static_cast<std::size_t>(end - text.data()), true};
}

bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x200e || code == 0x200f ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

std::string printable(std::string_view text, std::string_view keep) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const auto [code, size, valid] = first_character(text);
    if (valid && (!is_control(code) || keep.find(text[0]) != std::string_view::npos))
      out += text.substr(0, size);
    else if (code == '\n')
      out += "\\n";
    else if (code == '\r')
      out += "\\r";
    else if (code == '\t')
      out += "\\t";
    else if (size == 1)
      out += fmt::format("\\x{:02x}", std::uint32_t{code});
    else
      out += fmt::format("\\u{:04x}", std::uint32_t{code});
    text.remove_prefix(size);
  }
  return out;
}

std::string markup_text(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    switch (c) {
      case '&':
        out += "&amp;";
        break;
      case '<':
        out += "&lt;";
        break;
      case '>':
        out += "&gt;";
        break;
      case '"':
        out += "&quot;";
        break;
      default:
        out += c;
    }
  }
  return out;
}

std::string markdown_text(std::string_view text) {
  if (text.empty()) return {};
  const std::string plain = printable(text);
  if (plain.find_first_of("`|\\<>&[]@*") == std::string::npos) return '`' + plain + '`';
  // Markdown is still read inside the element, but an entity never counts as markup.
  std::string escaped = "<code>";
  for (const char c : plain)
    escaped += std::ispunct(static_cast<unsigned char>(c)) != 0 ? fmt::format("&#{};", int{c}) : std::string(1, c);
  return escaped + "</code>";
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const Character character = first_character(text);
    width += cell_width(character.code);
    text.remove_prefix(character.size);
  }
  return width;
}

std::vector<std::string_view> wrap(std::string_view text, std::size_t width) {
  std::vector<std::string_view> lines;
  do {
    std::size_t end = 0;
    for (std::size_t used = 0; end < text.size();) {
      const Character character = first_character(text.substr(end));
      used += cell_width(character.code);
      if (used > width && end > 0) break;
      end += character.size;
    }
    const std::size_t space = end < text.size() ? text.substr(0, end + 1).rfind(' ') : std::string_view::npos;
    const bool at_space = space != std::string_view::npos && space > 0;
    lines.push_back(text.substr(0, at_space ? space : end));
    text.remove_prefix(at_space ? space + 1 : end);
  } while (!text.empty());
  return lines;
}

std::string lower(std::string_view text) {
  std::string out(text);
  for (char& c : out) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return out;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n\v\f\x1a";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines = split(text, text.find('\n') == std::string_view::npos ? '\r' : '\n');
  for (std::string_view& line : lines) {
    if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
    line = trim(line);
  }
  return lines;
}

std::string suggestion(std::string_view name, const std::vector<std::string>& candidates) {
  constexpr std::size_t compared = 64;
  const std::string wanted = lower(name.substr(0, compared));
  const std::string* nearest = nullptr;
  // A name that differs in more than about a third is another name.
  std::size_t least = std::max<std::size_t>(wanted.size() / 3, 2) + 1;
  for (const std::string& candidate : candidates) {
    const std::string other = lower(std::string_view(candidate).substr(0, compared));
    // A name that was only cut short is nearer than its length suggests.
    const std::size_t distance =
        wanted.size() > 2 && other.find(wanted) != std::string::npos ? 1 : edit_distance(wanted, other, least);
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest == nullptr ? "" : fmt::format("; did you mean \"{}\"?", *nearest);
}

std::size_t choose(std::string_view word, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, lower(word));
  if (found == names.end()) throw Error(fmt::format("\"{}\" is not one of {}", word, fmt::join(names, ", ")));
  return static_cast<std::size_t>(found - names.begin());
}

bool matches_glob(std::string_view pattern, std::string_view text) {
  std::size_t at = 0;
  std::size_t star = std::string_view::npos;
  std::size_t resume = 0;
  for (std::size_t i = 0; i < text.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      star = at;
      ++at;
      resume = i;
    } else if (at < pattern.size() && pattern[at] == '?') {
      ++at;
      i += first_character(text.substr(i)).size;
    } else if (at < pattern.size() && pattern[at] == text[i]) {
      ++at;
      ++i;
    } else if (star != std::string_view::npos) {
      at = star + 1;
      resume += first_character(text.substr(resume)).size;
      i = resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

std::string without_numbers(std::string_view name) {
  std::string text;
  for (const char c : name) {
    if (c < '0' || c > '9')
      text += c;
    else if (!text.ends_with('#'))
      text += '#';
  }
  return text;
}

bool NaturalOrder::operator()(std::string_view left, std::string_view right) const {
  // A number, or else one character. Numbers sort where the digits do, and the shorter ones first.
  const auto take_part = [](std::string_view& text) {
    const std::string_view number = text.substr(0, text.find_first_not_of("0123456789"));
    const std::string_view digits = number.substr(std::min(number.size(), number.find_first_not_of('0')));
    const auto character = static_cast<unsigned char>(number.empty() ? text.front() : '0');
    text.remove_prefix(std::max<std::size_t>(number.size(), 1));
    return std::tuple(character, digits.size(), digits, number.size());
  };
  // A common start can end inside a number.
  auto common = static_cast<std::size_t>(std::ranges::mismatch(left, right).in1 - left.begin());
  common = left.substr(0, common).find_last_not_of("0123456789") + 1;
  left.remove_prefix(common);
  right.remove_prefix(common);
  while (!left.empty() && !right.empty()) {
    const auto mine = take_part(left);
    const auto theirs = take_part(right);
    if (mine != theirs) return mine < theirs;
  }
  return !right.empty();
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace gatord::support
