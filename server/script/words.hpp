#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/text/units.hpp"

namespace gatord::script {

/// The words of one line, taken from left to right. Whatever is wrong is thrown.
///
/// Words are split only when they are asked for, so that a caller can ignore the rest of a line unread.
class Words {
 public:
  struct Word {
    std::string text;
    bool quoted = false;
  };

  explicit Words(std::string_view line) : rest_(line) {}

  /// A comment counts as the end.
  [[nodiscard]] bool at_end();
  [[nodiscard]] Word peek() const { return Words(*this).next("a word"); }
  Word next(std::string_view wanted);

  /// Takes the next word if it is this keyword, in any letter case.
  bool accept(std::string_view keyword);
  /// The position of the next word among `keywords`, in any letter case.
  std::size_t choose(std::string_view wanted, const std::vector<std::string>& keywords);
  std::uint64_t integer(std::string_view wanted, std::uint64_t most);
  /// A number and its unit or percent sign, with or without a space between them.
  std::string quantity(std::string_view wanted);
  bool accept_tolerance_sign();
  /// A bare number is microseconds.
  support::Duration duration();
  /// Only 0 can do without a unit.
  support::Duration duration_with_unit();
  void require_end();

  /// The text in quotes, so that `next` reads it back.
  static std::string quoted(std::string_view text);

  [[noreturn]] static void refuse(std::string_view wanted, std::string_view seen);

 private:
  std::string read_quoted(std::string_view closer);
  /// The next word, without a tolerance that follows it with no space between.
  std::string next_before_tolerance(std::string_view wanted);

  std::string_view rest_;
};

}  // namespace gatord::script
