#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gatord::support {

/// A TOML value that knows where it came from, so that every complaint names the file and the line.
///
/// Keys are matched in any letter case, and `-` is the same as `_`.
class TomlValue {
 public:
  enum class Type : std::uint8_t { table, array, string, number, boolean, other };

  /// Throws on a syntax error. `origin` names the text in messages.
  static TomlValue parse(std::string_view text, const std::string& origin);

  [[nodiscard]] Type type() const { return type_; }

  /// Throws for the first key of this table that is not listed, and suggests the nearest.
  void allow_only(const std::vector<std::string>& keys) const;

  /// Null if this table lacks the key.
  [[nodiscard]] const TomlValue* find(std::string_view key) const;
  /// Throws if this table lacks the key.
  [[nodiscard]] const TomlValue& at(std::string_view key) const;
  /// The elements of the array under that key, if there is one.
  [[nodiscard]] const std::vector<TomlValue>& list(std::string_view key) const;

  /// These throw if the value has another type.
  [[nodiscard]] const std::vector<TomlValue>& elements() const;
  [[nodiscard]] const std::string& string() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] std::uint64_t count(std::uint64_t least, std::uint64_t most) const;
  [[nodiscard]] bool boolean() const;
  /// A string or a number, as it would be typed on the command line.
  [[nodiscard]] const std::string& as_typed() const;
  /// The position of this string among `words`, in any letter case.
  [[nodiscard]] std::size_t choice(const std::vector<std::string>& words) const;

  /// Throws "file:line: key: message".
  [[noreturn]] void fail(std::string_view message) const;

 private:
  friend struct TomlConverter;
  void require(Type type, std::string_view what) const;

  Type type_ = Type::other;
  std::string place_;
  std::string key_;
  std::string text_;
  std::vector<TomlValue> children_;
};

}  // namespace gatord::support
