#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gatord::support {

enum class Ink : std::uint8_t { bold = 1, dim = 2, red = 31, green = 32, yellow = 33 };

/// What a stream of output can show.
struct Terminal {
  std::size_t width = 0;  ///< 0 where lines may be any length.
  std::size_t height = 0;
  bool colour = false;

  /// Asks the descriptor. `COLUMNS` stands in where it has no size, and `NO_COLOR` is obeyed.
  static Terminal of(int descriptor);

  [[nodiscard]] std::string paint(Ink ink, std::string_view text) const;

  /// The text made printable, wrapped to the width, indented, and ended with a newline.
  [[nodiscard]] std::string paragraph(std::string_view text, std::size_t indent = 0, std::optional<Ink> ink = {}) const;

  /// A section's title, after a blank line.
  [[nodiscard]] std::string title(std::string_view text) const { return '\n' + paragraph(text, 0, Ink::bold); }
};

}  // namespace gatord::support
