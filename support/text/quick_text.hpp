#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace gatord::support {

// For small caches of texts on a hot path, where a call of memcmp or of a real hash would take a tenth of the time.

[[gnu::always_inline]] inline std::size_t quick_hash(std::string_view text) {
  const auto byte = [text](std::size_t at) -> std::size_t { return static_cast<std::uint8_t>(text[at]); };
  return text.empty() ? 0 : text.size() + 4 * byte(text.size() / 2) + byte(text.size() - 1);
}

[[gnu::always_inline]] inline bool is_same(std::string_view left, std::string_view right) {
  const std::size_t size = right.size();
  if (left.size() != size) return false;
  if (size >= 8) {
    if (std::memcmp(left.data(), right.data(), 8) != 0) return false;
    for (std::size_t at = 8; at + 8 < size; at += 8) {
      if (std::memcmp(&left[at], &right[at], 8) != 0) return false;
    }
    return std::memcmp(&left[size - 8], &right[size - 8], 8) == 0;
  }
  if (size >= 4)
    return std::memcmp(left.data(), right.data(), 4) == 0 && std::memcmp(&left[size - 4], &right[size - 4], 4) == 0;
  return size == 0 || (left[0] == right[0] && left[size / 2] == right[size / 2] && left[size - 1] == right[size - 1]);
}

}  // namespace gatord::support
