#include "support/text/json_writer.hpp"

#include <algorithm>
#include <cfloat>
#include <cstddef>
#include <utility>

#include <fmt/format.h>

#include "support/text/text.hpp"

namespace gatord::support {

JsonWriter& JsonWriter::key(std::string_view name) {
  separate();
  quote(name);
  buffer_ += ": ";
  after_key_ = true;
  return *this;
}

void JsonWriter::open(char opener, char closer) {
  separate();
  buffer_ += opener;
  closers_ += closer;
  first_ = true;
}

void JsonWriter::close() {
  if (!first_ && closers_.size() <= indented_depth_) buffer_.append("\n").append(2 * (closers_.size() - 1), ' ');
  buffer_ += closers_.back();
  closers_.pop_back();
  first_ = false;
  if (closers_.empty()) buffer_ += '\n';
  constexpr std::size_t flush_size = 64U << 10;
  if (closers_.empty() || buffer_.size() >= flush_size) {
    sink_(buffer_);
    buffer_.clear();
  }
}

void JsonWriter::value(std::string_view text) {
  separate();
  quote(text);
}

void JsonWriter::value(double number) {
  // A huge multiplier can overflow a total, and JSON has no infinity.
  std::string text = fmt::format("{}", std::clamp(number + 0.0, -DBL_MAX, DBL_MAX));
  if (text.find_first_of(".en") == std::string::npos) text += ".0";
  literal(text.ends_with("nan") ? "null" : std::string_view(text));
}

void JsonWriter::literal(std::string_view text) {
  separate();
  buffer_ += text;
}

void JsonWriter::separate() {
  if (std::exchange(after_key_, false) || closers_.empty()) return;
  if (!first_) buffer_ += ',';
  if (closers_.size() <= indented_depth_)
    buffer_.append("\n").append(2 * closers_.size(), ' ');
  else if (!first_)
    buffer_ += ' ';
  first_ = false;
}

void JsonWriter::quote(std::string_view text) {
  buffer_ += '"';
  while (!text.empty()) {
    const auto [code, size, valid] = first_character(text);
    if (!valid)
      buffer_ += fmt::format("\\\\x{:02x}", std::uint32_t{code});
    else if (code == '"' || code == '\\')
      buffer_.append("\\").push_back(text[0]);
    else if (code == '\n')
      buffer_ += "\\n";
    else if (is_control(code) || (code == '<' && escape_markup_))
      buffer_ += fmt::format("\\u{:04x}", std::uint32_t{code});
    else
      buffer_ += text.substr(0, size);
    text.remove_prefix(size);
  }
  buffer_ += '"';
}

std::string json_object(const std::function<void(JsonWriter&)>& write) {
  std::string text;
  JsonWriter json([&](std::string_view part) { text += part; });
  json.open_object();
  write(json);
  json.close();
  return text;
}

}  // namespace gatord::support
