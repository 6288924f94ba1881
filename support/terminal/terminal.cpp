#include "support/terminal/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>

#include <fmt/format.h>

#include "support/files/file.hpp"
#include "support/text/text.hpp"

namespace gatord::support {

Terminal Terminal::of(int descriptor) {
  Terminal terminal;
  terminal.colour = ::isatty(descriptor) == 1 && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
  if (winsize size{}; ::ioctl(descriptor, TIOCGWINSZ, &size) == 0) {
    terminal.width = size.ws_col;
    terminal.height = size.ws_row;
  }
  if (terminal.width == 0) terminal.width = parse_integer<std::size_t>(environment("COLUMNS")).value_or(0);
  return terminal;
}

std::string Terminal::paint(Ink ink, std::string_view text) const {
  return colour ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(ink), text) : std::string(text);
}

std::string Terminal::paragraph(std::string_view text, std::size_t indent, std::optional<Ink> ink) const {
  const std::string safe = printable(text);
  std::string out;
  for (const std::string_view line : wrap(safe, width == 0 ? SIZE_MAX : std::max(width, indent + 8) - indent)) {
    out.append(indent, ' ').append(ink ? paint(*ink, line) : line).push_back('\n');
  }
  return out;
}

}  // namespace gatord::support
