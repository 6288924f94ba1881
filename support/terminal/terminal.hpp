#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "support/text/units.hpp"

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
};

/// Shows on standard error how far a long job has got, if that is a terminal. It erases itself.
class ProgressBar {
 public:
  ProgressBar(std::string label, std::optional<std::uint64_t> total_bytes, bool wanted = true);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  void update(std::uint64_t done_bytes);
  void erase();

 private:
  std::string label_;
  std::uint64_t total_;
  bool enabled_;
  bool drawn_ = false;
  Clock::time_point next_draw_{};
};

}  // namespace gatord::support
