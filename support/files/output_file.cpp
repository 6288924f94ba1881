#include "support/files/output_file.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <utility>

#include "support/error.hpp"
#include "support/files/overwriting.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::support {
namespace {

/// The owners and modes of the files that `discard_earlier_result` has removed.
class Discarded {
 public:
  void add(const std::string& path, const struct stat& status) {
    const Lock lock(mutex_);
    files_[path] = status;
  }
  [[nodiscard]] std::optional<struct stat> find(const std::string& path) const {
    const Lock lock(mutex_);
    const auto found = files_.find(path);
    return found != files_.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  mutable Mutex mutex_;
  std::map<std::string, struct stat> files_ GATORD_GUARDED_BY(mutex_);
};

Discarded& discarded() {
  static Discarded files;
  return files;
}

/// Holds back this thread's signals while it lives.
class SignalsHeld {
 public:
  SignalsHeld() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// It is nothing like the final name, so that no search for recordings takes it for one.
std::string temporary_name(const std::string& path) {
  return std::filesystem::path(path).parent_path() / (".gatord-tmp-" + std::to_string(::gettid()));
}

Descriptor create_new(const std::string& path) {
  ::unlink(path.c_str());
  return Descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
}

/// A file without a name, in the folder of that path. Not every file system has O_TMPFILE, and NFS has not.
Descriptor create_unnamed(const std::string& path) {
  const std::string folder = std::filesystem::path(path).parent_path() / ".";
  if (Descriptor file{::open(folder.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0666)}) return file;
  const SignalsHeld held;
  const std::string name = temporary_name(path);
  Descriptor file = create_new(name);
  if (file) ::unlink(name.c_str());
  return file;
}

/// Only a file of O_TMPFILE can be linked. Another one is copied.
std::error_code give_name(const Descriptor& file, const std::string& name) {
  const std::string source = "/proc/self/fd/" + std::to_string(file.get());
  ::unlink(name.c_str());
  if (::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0) return {};
  const Descriptor copy = create_new(name);
  off_t offset = 0;
  ssize_t copied = copy ? 1 : -1;
  while (copied > 0) copied = ::sendfile(copy.get(), file.get(), &offset, 1U << 30);
  return copied == 0 ? std::error_code() : last_error();
}

}  // namespace

OutputFile::OutputFile(std::string path, Replaces replaces) : path_(std::move(path)) {
  if (replaces == Replaces::no_stored_run) refuse_overwriting({path_});
  struct stat status {};
  const bool exists = ::lstat(path_.c_str(), &status) == 0;
  if (path_ == "-" || path_ == "/dev/stdout") {
    way_ = Way::append;
    descriptor_ = Descriptor(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  } else if (!exists || S_ISREG(status.st_mode)) {
    if (exists ? ::access(path_.c_str(), W_OK) != 0 : errno != ENOENT) fail_in_system("cannot write " + path_);
    descriptor_ = create_unnamed(path_);
    // A file that exists can be writable where its folder is not.
    const bool is_folder_closed = errno == EACCES || errno == EPERM || errno == EROFS;
    if (!descriptor_ && !(exists && is_folder_closed)) fail_in_system("cannot write " + path_);
  }
  if (descriptor_) return;
  way_ = Way::overwrite;
  descriptor_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (!descriptor_) fail_in_system("cannot write " + path_);
}

void OutputFile::write(std::string_view text) {
  constexpr std::size_t flush_size = 256U << 10;
  buffer_ += text;
  if (buffer_.size() >= flush_size) flush();
}

void OutputFile::flush() {
  if (way_ == Way::overwrite) {
    way_ = Way::append;
    // Devices and pipes cannot be truncated, and need not be.
    if (::ftruncate(descriptor_.get(), 0) != 0 && errno != EINVAL) fail_in_system("cannot write " + path_);
  }
  if (const std::error_code error = write_all(descriptor_.get(), buffer_))
    fail_in_system("cannot write " + path_, error);
  buffer_.clear();
}

void OutputFile::commit() {
  flush();
  if (way_ == Way::replace) {
    if (const std::error_code error = put_in_place()) fail_in_system("cannot write " + path_, error);
  }
  descriptor_ = {};
}

std::error_code OutputFile::put_in_place() const {
  std::optional<struct stat> replaced = discarded().find(path_);
  if (struct stat status{}; ::stat(path_.c_str(), &status) == 0) replaced = status;
  const SignalsHeld held;
  const std::string temporary = temporary_name(path_);
  std::error_code error = give_name(descriptor_, temporary);
  if (!error && replaced) {
    // Only root can give a file away, and for others the mode is enough.
    [[maybe_unused]] const int ignored = ::chown(temporary.c_str(), replaced->st_uid, replaced->st_gid);
    ::chmod(temporary.c_str(), replaced->st_mode & ACCESSPERMS);
  }
  if (!error && std::rename(temporary.c_str(), path_.c_str()) != 0) error = last_error();
  if (error) ::unlink(temporary.c_str());
  return error;
}

void discard_earlier_result(const std::string& path) {
  // These name a stream that is already open, whatever file is behind it.
  const bool is_stream = path == "-" || path.starts_with("/dev/std") || path.starts_with("/dev/fd/");
  struct stat status {};
  if (is_stream || ::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  if (::access(path.c_str(), W_OK) != 0 || is_stored_run(path)) return;
  char first = 0;
  std::ifstream(path) >> first;
  if (first != '{' && first != '<') return;
  discarded().add(path, status);
  // A link has to stay, and a file can be writable where its folder is not.
  std::error_code ignored;
  if (std::filesystem::is_symlink(path, ignored) || !std::filesystem::remove(path, ignored))
    std::filesystem::resize_file(path, 0, ignored);
}

}  // namespace gatord::support
