#include "support/files/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include <fmt/format.h>

#include "gatord/protocol/framer.hpp"
#include "support/text/text.hpp"

namespace gatord::support {

using namespace std::string_view_literals;

InputFile::InputFile(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      descriptor_(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status {};
  if (!descriptor_ || ::fstat(descriptor_.get(), &status) != 0) fail_with_errno("cannot read " + name_);
  if (S_ISREG(status.st_mode)) size_ = static_cast<std::uint64_t>(status.st_size);
}

protocol::Bytes InputFile::peek(std::size_t size) {
  auto& window = window_->bytes;
  if (const std::size_t kept = end_ - begin_; kept < size) {
    // Each byte keeps its place in its page; see ReadBuffer.
    const std::size_t start = offset_ % page_size;
    std::memmove(window.data() + start, window.data() + begin_, kept);
    begin_ = start;
    end_ = start + kept;
    while (end_ - begin_ < size) {
      const ssize_t got = ::read(descriptor_.get(), window.data() + end_, window.size() - end_);
      if (got == 0) break;
      if (got > 0)
        end_ += static_cast<std::size_t>(got);
      else if (errno != EINTR)
        fail_with_errno("cannot read " + name_);
    }
  }
  return protocol::Bytes(window).subspan(begin_, end_ - begin_);
}

bool InputFile::skip(std::uint64_t size) {
  while (size > 0) {
    const std::uint64_t step = std::min<std::uint64_t>(size, peek().size());
    if (step == 0) return false;
    begin_ += step;
    offset_ += step;
    size -= step;
  }
  return true;
}

std::string InputFile::read_rest(std::uint64_t limit) {
  std::string content;
  for (protocol::Bytes part = peek(); !part.empty(); part = peek()) {
    if (content.size() + part.size() > limit) {
      throw std::runtime_error(
          fmt::format("{} is larger than the limit of {} MiB for such a file", name_, limit >> 20));
    }
    content += protocol::as_text(part);
    skip(part.size());
  }
  return content;
}

std::string read_text(InputFile& file, std::uint64_t limit) {
  const protocol::Bytes start = file.peek(64);
  if (protocol::as_text(start).substr(0, 64).find('\0') != std::string_view::npos) {
    throw std::runtime_error(
        fmt::format("{} is not UTF-8 text: it seems to be {}", file.name(), describe_content(start)));
  }
  return file.read_rest(limit);
}

std::string read_text(const std::string& path) {
  InputFile file(path);
  return read_text(file);
}

std::string describe_content(protocol::Bytes start) {
  struct Signature {
    std::size_t offset;
    std::string_view bytes;
    std::string_view description;
  };
  constexpr std::string_view recording = "a recording of the pipe protocol (use gatord-mock dump)";
  constexpr std::string_view utf16 = "UTF-16 text (save it as UTF-8)";
  constexpr std::array signatures{
      Signature{8, "4TIE", recording},
      Signature{8, "EIT4", recording},
      Signature{0, "VNPD", "a VeriSilicon NPD file (use gatord-sim npd)"},
      Signature{0, "PERFILE2", "a perf.data file (use gatord-sim ptt)"},
      Signature{0, "2ELIFREP", "a perf.data file from a big-endian machine"},
      Signature{0, "\177ELF", "an ELF program or library"},
      Signature{0, "\x1f\x8b\x08", "a gzip archive (unpack it first)"},
      Signature{0, "\x28\xb5\x2f\xfd", "a zstd archive (unpack it first)"},
      Signature{0, "\3757zXZ", "an xz archive (unpack it first)"},
      Signature{0, "PK\3\4", "a zip archive (unpack it first)"},
      Signature{257, "ustar", "a tar archive (unpack it first)"},
      Signature{0, "\x89PNG", "a PNG image"},
      Signature{0, "\xff\xd8\xff", "a JPEG image"},
      Signature{0, "%PDF", "a PDF document"},
  };
  const std::string_view text = protocol::as_text(start).substr(0, 512);
  if (text.empty()) return "an empty file";
  for (const Signature& signature : signatures) {
    if (text.substr(std::min(signature.offset, text.size())).starts_with(signature.bytes))
      return std::string(signature.description);
  }
  if (text.size() > 3 && ((text.starts_with("\xff\xfe") && text[3] == 0) || text.starts_with("\xfe\xff\0"sv)))
    return std::string(utf16);
  const auto is_binary = [](char c) {
    return static_cast<unsigned char>(c) < ' ' && "\t\r\n"sv.find(c) == std::string_view::npos;
  };
  if (std::ranges::any_of(text, is_binary)) return std::string(unknown_content);
  if (lower(text).find(":pfsa:") != std::string::npos) return "a TIDL timestamp log (use gatord-sim tidl)";
  return trim(text).starts_with('{') ? "JSON text" : "plain text";
}

void require_recording(InputFile& file) {
  const protocol::Bytes start = file.peek(protocol::header_size + 4);
  protocol::Bytes input = start;
  protocol::Framer framer;
  protocol::Packet packet;
  framer.next(input, packet);
  if (framer.order_known()) return;
  const auto& failure = framer.failure();
  const std::string reason = failure
                                 ? fmt::format("{}: {} at byte {} is {}, and should be {}", info_of(failure->code).name,
                                               failure->field, failure->offset, failure->seen, failure->allowed)
                                 : "too short for stream metadata";
  throw std::runtime_error(
      fmt::format("{} is not a recording ({}): it seems to be {}", file.name(), reason, describe_content(start)));
}

}  // namespace gatord::support
