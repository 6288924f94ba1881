#include "support/files/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include <fmt/format.h>

#include "support/error.hpp"
#include "support/files/file_kind.hpp"

namespace gatord::support {

namespace {

std::string_view text_of(InputFile::Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

}  // namespace

InputFile::InputFile(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      descriptor_(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status {};
  if (!descriptor_ || ::fstat(descriptor_.get(), &status) != 0) fail_in_system("cannot read " + name_);
  if (S_ISREG(status.st_mode)) size_ = static_cast<std::uint64_t>(status.st_size);
}

InputFile::Bytes InputFile::peek(std::size_t size) {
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
        fail_in_system("cannot read " + name_);
    }
  }
  return Bytes(window).subspan(begin_, end_ - begin_);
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
  for (Bytes part = peek(); !part.empty(); part = peek()) {
    if (content.size() + part.size() > limit) {
      throw Error(fmt::format("{} is larger than the limit of {} MiB for such a file", name_, limit >> 20));
    }
    content += text_of(part);
    skip(part.size());
  }
  return content;
}

std::unique_ptr<InputFile> InputFile::second_reader() {
  const auto path_of = [](int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); };
  // Standard input can be a file that is partly read.
  if (!size_ || ::lseek(descriptor_.get(), 0, SEEK_CUR) != static_cast<off_t>(end_)) {
    const std::string failure = "cannot keep a temporary copy of " + name_;
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> copy(std::tmpfile(), std::fclose);
    if (!copy) fail_in_system(failure);
    for (Bytes part = peek(); !part.empty(); part = peek()) {
      if (const std::error_code error = write_all(::fileno(copy.get()), text_of(part))) fail_in_system(failure, error);
      skip(part.size());
    }
    std::string name = std::move(name_);
    *this = InputFile(path_of(::fileno(copy.get())));
    name_ = std::move(name);
  }
  return std::make_unique<InputFile>(path_of(descriptor_.get()));
}

std::string read_text(const std::string& path) {
  constexpr std::uint64_t limit = 16U << 20;
  InputFile file(path);
  const FileKind kind = kind_of_file(text_of(file.peek(file_kind_bytes)));
  if (kind == FileKind::recording || kind == FileKind::npd || kind == FileKind::perf_data) file.refuse("a text file");
  return file.read_rest(limit);
}

void InputFile::refuse(std::string_view expected) { refuse_file(name_, expected, text_of(peek(file_kind_bytes))); }

}  // namespace gatord::support
