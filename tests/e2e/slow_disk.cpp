// Preloaded, it makes a slow disk of every file named *.pipe: each write is cut to 256 KiB and takes 50 ms, and
// an open takes 100 ms. While a file named "frozen" is in the working folder, neither returns at all.

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

namespace {

/// It must not allocate, because a server that has run out of memory still writes.
bool is_recording(int descriptor) {
  constexpr std::string_view folder = "/proc/self/fd/";
  std::array<char, 32> link{};
  char* const digits = std::ranges::copy(folder, link.data()).out;
  std::to_chars(digits, &link.back(), descriptor);
  std::array<char, 4096> path{};
  const ssize_t size = ::readlink(link.data(), path.data(), path.size());
  return size > 0 && std::string_view(path.data(), static_cast<std::size_t>(size)).ends_with(".pipe");
}

void take(unsigned microseconds) {
  ::usleep(microseconds);
  while (::access("frozen", F_OK) == 0) ::usleep(10'000);
}

}  // namespace

extern "C" ssize_t slow_write(int descriptor, const void* data, std::size_t size) __asm__("write");
extern "C" int slow_open(const char* path, int flags, mode_t mode) __asm__("open");

int slow_open(const char* path, int flags, mode_t mode) {
  if (std::string_view(path).ends_with(".pipe")) take(100'000);
  return static_cast<int>(::syscall(SYS_openat, AT_FDCWD, path, flags, mode));
}

ssize_t slow_write(int descriptor, const void* data, std::size_t size) {
  if (is_recording(descriptor)) {
    size = std::min<std::size_t>(size, 256U << 10);
    take(50'000);
  }
  return ::syscall(SYS_write, descriptor, data, size);
}
