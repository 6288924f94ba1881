#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace gatord::support {

/// Receives output piece by piece.
using Sink = std::function<void(std::string_view)>;

/// Writes JSON as it goes, so that a document can be larger than memory.
///
/// Any bytes make valid JSON: invalid UTF-8 is spelled out as in `printable`. `<` is escaped as well, which makes the
/// output safe inside a web page's script element.
class JsonWriter {
 public:
  /// Containers nested deeper than `indented_depth` stay on one line.
  explicit JsonWriter(Sink sink, std::size_t indented_depth = 0)
      : sink_(std::move(sink)), indented_depth_(indented_depth) {}

  /// For a document of its own, in which keys such as `Tag<7:0>` should stay readable.
  void keep_angle_brackets() { escape_markup_ = false; }

  JsonWriter& key(std::string_view name);
  void open_object() { open('{', '}'); }
  void open_array() { open('[', ']'); }
  /// Closing the outermost container ends the document and flushes it.
  void close();

  void value(std::string_view text);
  void value(const char* text) { value(std::string_view(text)); }
  void value(bool flag) { literal(flag ? "true" : "false"); }
  void value(double number);
  void value(std::nullptr_t) { literal("null"); }
  template <std::integral Integer>
  void value(Integer number) {
    literal(std::to_string(number));
  }

  template <class T>
  void field(std::string_view name, const T& content) {
    key(name).value(content);
  }

  /// An array with one object per item, whose fields `write` adds.
  template <class Items, class Write>
  void objects(std::string_view name, const Items& items, Write&& write) {
    key(name).open_array();
    for (const auto& item : items) {
      open_object();
      write(item);
      close();
    }
    close();
  }

  /// An object with a field for each pair.
  template <class Pairs>
  void fields(std::string_view name, const Pairs& pairs) {
    key(name).open_object();
    for (const auto& [each, content] : pairs) field(each, content);
    close();
  }

  template <class Items>
  void values(std::string_view name, const Items& items) {
    key(name).open_array();
    for (const auto& item : items) value(item);
    close();
  }

 private:
  void open(char opener, char closer);
  void literal(std::string_view text);
  void separate();
  void quote(std::string_view text);

  Sink sink_;
  std::size_t indented_depth_;
  std::string buffer_;
  std::string closers_;
  bool escape_markup_ = true;
  bool first_ = true;
  bool after_key_ = false;
};

/// Calls `visit` with each character of a JSON text that is outside of its strings.
template <class Visit>
void visit_json_syntax(std::string_view json, Visit visit) {
  bool in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '\\')
      ++i;
    else if (json[i] == '"')
      in_string = !in_string;
    else if (!in_string)
      visit(json[i]);
  }
}

/// The object whose fields `write` adds.
std::string json_object(const std::function<void(JsonWriter&)>& write);

}  // namespace gatord::support
