#include "server/profile/lanes.hpp"

#include <algorithm>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace gatord::profile {

using protocol::ByteOrder;
using protocol::load;
using protocol::sample_size;

template <ByteOrder Order>
bool Lanes::add_portable(Lanes& lanes, const std::uint8_t* samples) {
  const std::uint8_t* pattern = lanes.pattern_.data();
  const std::size_t size = lanes.pattern_.size();
  unsigned difference = 0;
  for (std::size_t at = 0; at < size; at += sample_size) {
    difference |= unsigned{load<protocol::Uid>(samples + at)} ^ load<protocol::Uid>(pattern + at);
  }
  if (difference != 0) return false;

  // Gathering a block's values first leaves loops of fixed length, which the compiler vectorizes on any processor.
  const std::size_t width = std::min(block_width, size / sample_size);
  std::size_t position = 0;
  for (Block& block : lanes.blocks_) {
    const std::uint8_t* values = samples + std::min(position, lanes.last_block_start_) * sample_size + 2;
    std::array<std::uint32_t, block_width> last{};
#pragma GCC unroll 8
    for (std::size_t i = 0; i < block_width; ++i)
      last[i] = i < width ? load<std::uint32_t>(values + i * sample_size, Order) : 0;
    for (std::size_t i = 0; i < block_width; ++i) block.sum[i] += last[i];
    for (std::size_t i = 0; i < block_width; ++i) block.min[i] = std::min(block.min[i], last[i]);
    for (std::size_t i = 0; i < block_width; ++i) block.max[i] = std::max(block.max[i], last[i]);
    block.last = last;
    position += block_width;
  }
  return true;
}

#ifdef __x86_64__
namespace {

#define GATORD_AVX2 __attribute__((target("avx2")))

GATORD_AVX2 __m256i load_vector(const void* at) { return _mm256_loadu_si256(static_cast<const __m256i*>(at)); }
GATORD_AVX2 void store_vector(void* at, __m256i value) { _mm256_storeu_si256(static_cast<__m256i*>(at), value); }

/// 16 bytes at `at` and 16 bytes four samples later, since shuffles stay within each half of a vector.
GATORD_AVX2 __m256i load_halves(const std::uint8_t* at) {
  return _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(at + 4 * sample_size),
                             reinterpret_cast<const __m128i*>(at));
}

/// The bits in which the UIDs of a block's 48 bytes differ.
GATORD_AVX2 __m256i uid_difference(const std::uint8_t* a, const std::uint8_t* b) {
  const __m256i front = _mm256_setr_epi16(-1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1);
  const __m256i back = _mm256_setr_epi16(0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0);
  return ((load_vector(a) ^ load_vector(b)) & front) | ((load_vector(a + 16) ^ load_vector(b + 16)) & back);
}

template <ByteOrder Order>
GATORD_AVX2 __m256i gather_values(const std::uint8_t* block) {
  // The first two values of each half come from one load, and the other two from a load 8 bytes on.
  constexpr bool little = Order == ByteOrder::little;
  constexpr long long first_two = little ? 0x0b0a0908'05040302 : 0x08090a0b'02030405;
  constexpr long long other_two = little ? 0x0f0e0d0c'09080706 : 0x0c0d0e0f'06070809;
  return _mm256_shuffle_epi8(load_halves(block), _mm256_setr_epi64x(first_two, -1, first_two, -1)) |
         _mm256_shuffle_epi8(load_halves(block + 8), _mm256_setr_epi64x(-1, other_two, -1, other_two));
}

GATORD_AVX2 void add_widened(std::uint64_t* sums, __m128i values) {
  store_vector(sums, _mm256_add_epi64(load_vector(sums), _mm256_cvtepu32_epi64(values)));
}

GATORD_AVX2 void accumulate(Lanes::Block& block, __m256i values) {
  add_widened(block.sum.data(), _mm256_castsi256_si128(values));
  add_widened(block.sum.data() + 4, _mm256_extracti128_si256(values, 1));
  store_vector(block.min.data(), _mm256_min_epu32(load_vector(block.min.data()), values));
  store_vector(block.max.data(), _mm256_max_epu32(load_vector(block.max.data()), values));
  store_vector(block.last.data(), values);
}

template <ByteOrder Order>
GATORD_AVX2 bool add_blocks(Lanes::Block* block, const std::uint8_t* samples, const std::uint8_t* pattern,
                            std::size_t last) {
  constexpr std::size_t block_size = Lanes::block_width * sample_size;
  __m256i difference = uid_difference(samples + last, pattern + last);
  for (std::size_t at = 0; at < last; at += block_size) difference |= uid_difference(samples + at, pattern + at);
  if (_mm256_testz_si256(difference, difference) == 0) return false;
  for (std::size_t at = 0; at < last; at += block_size) accumulate(*block++, gather_values<Order>(samples + at));
  accumulate(*block, gather_values<Order>(samples + last));
  return true;
}

}  // namespace

template <ByteOrder Order>
bool Lanes::add_avx2(Lanes& lanes, const std::uint8_t* samples) {
  return add_blocks<Order>(lanes.blocks_.data(), samples, lanes.pattern_.data(), lanes.last_block_start_ * sample_size);
}

Kernel best_kernel() { return __builtin_cpu_supports("avx2") ? Kernel::avx2 : Kernel::portable; }
#else
template <ByteOrder Order>
bool Lanes::add_avx2(Lanes& lanes, const std::uint8_t* samples) {
  return add_portable<Order>(lanes, samples);
}

Kernel best_kernel() { return Kernel::portable; }
#endif

void Lanes::assign(const protocol::CaptureView& capture, Kernel kernel) {
  pattern_.assign(capture.samples.begin(), capture.samples.end());
  blocks_.resize((capture.size() + block_width - 1) / block_width);
  last_block_start_ = capture.size() - std::min(capture.size(), block_width);
  const bool little = capture.order == ByteOrder::little;
  if (kernel == Kernel::avx2 && capture.size() >= block_width) {
    add_ = little ? add_avx2<ByteOrder::little> : add_avx2<ByteOrder::big>;
  } else {
    add_ = little ? add_portable<ByteOrder::little> : add_portable<ByteOrder::big>;
  }
  reset_totals();
}

Lanes::Totals Lanes::totals(std::size_t position) const {
  const bool in_last = position >= last_block_start_;
  const Block& block = in_last ? blocks_.back() : blocks_[position / block_width];
  const std::size_t lane = in_last ? position - last_block_start_ : position % block_width;
  return {block.sum[lane], block.min[lane], block.max[lane], block.last[lane]};
}

void Lanes::reset_totals() {
  Block empty{};
  empty.min.fill(UINT32_MAX);
  std::ranges::fill(blocks_, empty);
}

}  // namespace gatord::profile
