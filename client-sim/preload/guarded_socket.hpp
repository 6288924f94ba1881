#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <atomic>

namespace gatord::preload {

/// A descriptor that the application does not know of. It may close all that it has, and get the number again.
class GuardedSocket {
 public:
  void set(int number) {
    inode_ = inode_of(number);
    number_ = number;
  }
  [[nodiscard]] bool was_set() const { return number_ >= 0; }
  /// -1 unless it is still the same socket.
  [[nodiscard]] int get() const {
    const int number = number_;
    return number >= 0 && inode_of(number) == inode_ ? number : -1;
  }
  void close() {
    if (const int number = get(); number >= 0) ::close(number);
    number_ = -1;
  }

 private:
  static ino_t inode_of(int number) {
    struct stat status {};
    return ::fstat(number, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
  }

  std::atomic<int> number_ = -1;
  ino_t inode_ = 0;
};

}  // namespace gatord::preload
