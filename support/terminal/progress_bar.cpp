#include "support/terminal/progress_bar.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include <fmt/format.h>

#include "support/files/file.hpp"
#include "support/terminal/terminal.hpp"
#include "support/text/text.hpp"

namespace gatord::support {

ProgressBar::ProgressBar(std::string label, std::optional<std::uint64_t> total, bool wanted)
    : label_(std::move(label)), total_(total.value_or(0)), enabled_(wanted && ::isatty(STDERR_FILENO) == 1) {}

void ProgressBar::update(std::uint64_t done_bytes) {
  if (enabled_) show(done_bytes, fmt::format("{} MiB  {}", done_bytes >> 20, printable(label_)));
}

void ProgressBar::show(std::uint64_t done, std::string line) {
  if (!enabled_ || Clock::now() < next_draw_) return;
  next_draw_ = Clock::now() + std::chrono::milliseconds(100);
  if (total_ > 0) {
    constexpr std::uint64_t cells = 25;
    const std::uint64_t percent = std::min(done, total_) * 100 / total_;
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
