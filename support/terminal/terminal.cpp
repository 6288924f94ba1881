#include "support/terminal/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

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

ProgressBar::ProgressBar(std::string label, std::optional<std::uint64_t> total_bytes, bool wanted)
    : label_(std::move(label)), total_(total_bytes.value_or(0)), enabled_(wanted && ::isatty(STDERR_FILENO) == 1) {}

void ProgressBar::update(std::uint64_t done_bytes) {
  if (!enabled_ || Clock::now() < next_draw_) return;
  next_draw_ = Clock::now() + std::chrono::milliseconds(100);
  std::string line = fmt::format("{} MiB  {}", done_bytes >> 20, printable(label_));
  if (total_ > 0) {
    constexpr std::uint64_t cells = 25;
    const std::uint64_t percent = std::min(done_bytes, total_) * 100 / total_;
    line = fmt::format("[{:<{}}] {:3}%  {}", std::string(percent * cells / 100, '#'), cells, percent, line);
  }
  const std::size_t width = Terminal::of(STDERR_FILENO).width;
  write_all(STDERR_FILENO, fmt::format("\r{}\x1b[K", wrap(line, width > 1 ? width - 1 : 79).front()));
  drawn_ = true;
}

void ProgressBar::erase() {
  if (std::exchange(drawn_, false)) write_all(STDERR_FILENO, "\r\x1b[K");
}

}  // namespace gatord::support
