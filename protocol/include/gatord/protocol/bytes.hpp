#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace gatord::protocol {

using Bytes = std::span<const std::uint8_t>;
using Buffer = std::vector<std::uint8_t>;

enum class ByteOrder : std::uint8_t { little, big };

inline constexpr ByteOrder native_order =
    std::endian::native == std::endian::little ? ByteOrder::little : ByteOrder::big;

constexpr std::string_view name_of(ByteOrder order) { return order == ByteOrder::little ? "little" : "big"; }

inline std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

/// Converts between the host's order and `order`, in either direction.
template <std::unsigned_integral T>
constexpr T reorder(T value, ByteOrder order) {
  if (order == native_order) return value;
  if constexpr (sizeof(T) == 2) return __builtin_bswap16(value);
  if constexpr (sizeof(T) == 4) return __builtin_bswap32(value);
  if constexpr (sizeof(T) == 8) return __builtin_bswap64(value);
  return value;
}

/// Reads an unaligned integer. The caller has checked the bounds.
template <std::unsigned_integral T>
T load(const std::uint8_t* at, ByteOrder order = ByteOrder::little) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return reorder(value, order);
}

/// Wire strings are padded to whole words.
constexpr std::uint64_t padded(std::uint64_t size) { return (size + 3) & ~std::uint64_t{3}; }

/// Appends wire values to a buffer.
class Writer {
 public:
  explicit Writer(Buffer& out, ByteOrder order = ByteOrder::little) : out_(&out), order_(order) {}

  void u8(std::uint8_t value) { out_->push_back(value); }
  void u16(std::uint16_t value) { append(value); }
  void u32(std::uint32_t value) { append(value); }
  void u64(std::uint64_t value) { append(value); }
  /// Signed LEB128.
  void integer(std::int64_t value) {
    for (; value < -64 || value > 63; value >>= 7) u8(static_cast<std::uint8_t>(value | 0x80));
    u8(static_cast<std::uint8_t>(value & 0x7f));
  }
  void halves(std::uint16_t high, std::uint16_t low) { u32(std::uint32_t{high} << 16 | low); }
  void bytes(Bytes bytes) { out_->insert(out_->end(), bytes.begin(), bytes.end()); }

  /// A size that counts the closing NUL, the text, and NULs up to a whole word.
  void string(std::string_view text) {
    u32(static_cast<std::uint32_t>(text.size() + 1));
    bytes(as_bytes(text));
    out_->resize(size() + padded(text.size() + 1) - text.size());
  }

  /// Leaves room for words that `patch` fills in, and returns their position.
  std::size_t reserve_words(std::size_t count) {
    const std::size_t position = size();
    out_->resize(position + 4 * count);
    return position;
  }
  void patch(std::size_t position, std::size_t value) { store(position, static_cast<std::uint32_t>(value)); }
  void drop_last(std::size_t count) { out_->resize(size() - count); }

  [[nodiscard]] std::size_t size() const { return out_->size(); }

 private:
  template <class T>
  void append(T value) {
    const std::size_t position = size();
    out_->resize(position + sizeof value);
    store(position, value);
  }
  template <class T>
  void store(std::size_t position, T value) {
    value = reorder(value, order_);
    std::memcpy(out_->data() + position, &value, sizeof value);
  }

  Buffer* out_;
  ByteOrder order_;
};

struct Integer {
  std::int64_t value = 0;
  std::size_t size = 0;
};

/// Signed LEB128, as `Writer::integer` writes it. The size is 0 if it does not end within `left` or `Longest` bytes.
template <std::size_t Longest>
[[gnu::always_inline]] inline Integer load_integer(const std::uint8_t* at, std::size_t left) {
  std::uint64_t value = 0;
#pragma GCC unroll 10
  for (std::size_t i = 0; i < Longest; ++i) {
    if (i == left) [[unlikely]]
      return {};
    const std::uint64_t byte = at[i];
    value |= (byte & 0x7f) << 7 * i;
    if (byte >= 0x80) continue;
    const std::size_t unused = i == 9 ? 0 : 57 - 7 * i;
    return {static_cast<std::int64_t>(value << unused) >> unused, i + 1};
  }
  return {};
}

}  // namespace gatord::protocol
