#include "support/files/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <utility>

#include "support/error.hpp"

namespace gatord::support {

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  struct stat status {};
  const bool exists = ::lstat(path_.c_str(), &status) == 0;
  if (path_ == "-" || path_ == "/dev/stdout") {
    descriptor_ = Descriptor(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    started_ = true;
  } else if (!exists || S_ISREG(status.st_mode)) {
    if (exists && ::access(path_.c_str(), W_OK) != 0) fail_in_system("cannot write " + path_);
    temporary_ = path_ + ".tmp" + std::to_string(::getpid());
    if (create_temporary()) {
      ::unlink(temporary_.c_str());
      return;
    }
    // A file that exists can be writable where its folder is not.
    if (!exists) fail_in_system("cannot write " + path_);
    temporary_.clear();
  }
  if (!descriptor_) descriptor_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (!descriptor_) fail_in_system("cannot write " + path_);
}

OutputFile::~OutputFile() {
  if (descriptor_ && !temporary_.empty()) ::unlink(temporary_.c_str());
}

Descriptor OutputFile::create_temporary() const {
  ::unlink(temporary_.c_str());
  return Descriptor(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
}

void OutputFile::write(std::string_view text) {
  constexpr std::size_t flush_size = 256U << 10;
  buffer_ += text;
  if (buffer_.size() >= flush_size) flush();
}

void OutputFile::flush() {
  if (!std::exchange(started_, true)) {
    if (!temporary_.empty()) descriptor_ = create_temporary();
    // Devices and pipes cannot be truncated, and need not be.
    if (!descriptor_ || (::ftruncate(descriptor_.get(), 0) != 0 && errno != EINVAL))
      fail_in_system("cannot write " + path_);
  }
  if (const std::error_code error = write_all(descriptor_.get(), buffer_))
    fail_in_system("cannot write " + path_, error);
  buffer_.clear();
}

void OutputFile::commit() {
  flush();
  if (!temporary_.empty() && std::rename(temporary_.c_str(), path_.c_str()) != 0)
    fail_in_system("cannot write " + path_);
  descriptor_ = {};
}

void OutputFile::refuse_same_file(const std::string& input, const std::string& output) {
  struct stat in {};
  struct stat out {};
  if (::stat(input.c_str(), &in) == 0 && ::stat(output.c_str(), &out) == 0 && S_ISREG(in.st_mode) &&
      in.st_dev == out.st_dev && in.st_ino == out.st_ino) {
    throw Error(output + " is also an input; choose another name for the output");
  }
}

void discard_earlier_result(const std::string& path) {
  std::error_code ignored;
  // These name a stream that is already open, whatever file is behind it.
  const bool is_stream = path == "-" || path.starts_with("/dev/std") || path.starts_with("/dev/fd/");
  if (is_stream || !std::filesystem::is_regular_file(path, ignored) || ::access(path.c_str(), W_OK) != 0) return;
  char first = 0;
  std::ifstream(path) >> first;
  if (first != '{' && first != '<') return;
  // A link has to stay, and a file can be writable where its folder is not.
  if (std::filesystem::is_symlink(path, ignored) || !std::filesystem::remove(path, ignored))
    std::filesystem::resize_file(path, 0, ignored);
}

}  // namespace gatord::support
