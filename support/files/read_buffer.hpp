#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace gatord::support {

inline constexpr std::size_t page_size = 4096;

/// Room for one large read: more than a Unix socket holds, and little enough to stay in the processor's cache.
///
/// It starts on a page. Some AMD processors copy several times slower to an address just past the source's place in
/// its page, which is where malloc puts a large block.
struct alignas(page_size) ReadBuffer {
  std::array<std::uint8_t, 256U << 10> bytes;
};

}  // namespace gatord::support
