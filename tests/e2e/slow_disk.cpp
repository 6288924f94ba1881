// Preloaded, it makes a slow disk of every file named *.pipe: each write is cut to 256 KiB and takes 50 ms. While a
// file named "frozen" is in the working folder, such writes do not return at all.

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace {

bool is_recording(int descriptor) {
  std::array<char, 4096> path{};
  const ssize_t size = ::readlink(("/proc/self/fd/" + std::to_string(descriptor)).c_str(), path.data(), path.size());
  return size > 0 && std::string_view(path.data(), static_cast<std::size_t>(size)).ends_with(".pipe");
}

}  // namespace

extern "C" ssize_t slow_write(int descriptor, const void* data, std::size_t size) __asm__("write");

ssize_t slow_write(int descriptor, const void* data, std::size_t size) {
  if (is_recording(descriptor)) {
    size = std::min<std::size_t>(size, 256U << 10);
    ::usleep(50'000);
    while (::access("frozen", F_OK) == 0) ::usleep(10'000);
  }
  return ::syscall(SYS_write, descriptor, data, size);
}
