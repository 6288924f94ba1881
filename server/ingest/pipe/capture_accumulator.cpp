#include "server/ingest/pipe/capture_accumulator.hpp"

#include <algorithm>
#include <utility>

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(__AARCH64EL__)
#include <arm_neon.h>
#endif

namespace gatord::ingest {
namespace {

using protocol::ByteOrder;
using protocol::load;
using protocol::sample_size;
using State = CaptureAccumulator::State;

/// A position's block, and its lane there.
std::pair<std::size_t, std::size_t> lane_of(const State& state, std::size_t position) {
  const std::size_t last_start = state.last_block / sample_size;
  if (position >= last_start) return {state.blocks.size() - 1, position - last_start};
  return {position / CaptureAccumulator::block_width, position % CaptureAccumulator::block_width};
}

// A kernel has two steps. `accumulate` goes down a column of many captures, so that its totals stay in registers.

template <ByteOrder Order>
struct Portable {
  static bool matches(const State& state, const std::uint8_t* samples) {
    unsigned difference = 0;
    for (std::size_t at = 0; at < state.size; at += sample_size) {
      difference |= unsigned{load<protocol::Uid>(samples + at)} ^ load<protocol::Uid>(&state.pattern[at]);
    }
    return difference == 0;
  }

  static void accumulate(State& state, const std::uint8_t* samples, std::size_t count, std::size_t stride) {
    for (std::size_t position = 0; position < state.size / sample_size; ++position) {
      const auto [number, lane] = lane_of(state, position);
      CaptureAccumulator::Block& block = state.blocks[number];
      model::Totals totals{block.sum[lane], block.min[lane], block.max[lane], 0};
      for (std::size_t i = 0; i < count; ++i) {
        const auto value =
            load<std::uint32_t>(samples + i * stride + position * sample_size + CaptureLayout::value_in_sample, Order);
        totals = {totals.sum + value, std::min(totals.min, value), std::max(totals.max, value), value};
      }
      block.sum[lane] = totals.sum;
      block.min[lane] = totals.min;
      block.max[lane] = totals.max;
      block.last[lane] = totals.last;
    }
  }
};

template <class Steps>
bool add_one(State& state, const std::uint8_t* samples) {
  if (!Steps::matches(state, samples)) return false;
  Steps::accumulate(state, samples, 1, 0);
  return true;
}

template <class Steps>
std::size_t add_run(State& state, CaptureAccumulator::Run& run) {
  const std::size_t stride = CaptureLayout::samples + state.size;
  const auto raw = [](const std::uint8_t* at) { return load<std::uint64_t>(at, protocol::native_order); };
  std::uint64_t changes = 0;
  std::size_t count = 0;
  for (const std::uint8_t* packet = run.packets; count < run.count; ++count, packet += stride) {
    if (raw(packet) != run.header || !Steps::matches(state, packet + CaptureLayout::samples)) break;
    changes |= raw(packet + CaptureLayout::timestamp) ^ run.timestamp;
  }
  run.timestamp_changes = changes;
  if (count > 0) Steps::accumulate(state, run.packets + CaptureLayout::samples, count, stride);
  return count;
}

#ifdef __x86_64__
#define GATORD_AVX2 __attribute__((target("avx2")))

GATORD_AVX2 __m256i load_vector(const void* at) { return _mm256_loadu_si256(static_cast<const __m256i*>(at)); }
GATORD_AVX2 void store_vector(void* at, __m256i value) { _mm256_storeu_si256(static_cast<__m256i*>(at), value); }

/// 16 bytes at `at` and 16 bytes four samples later, since shuffles stay within each half of a vector.
GATORD_AVX2 __m256i load_halves(const std::uint8_t* at) {
  return _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(at + 4 * sample_size),
                             reinterpret_cast<const __m128i*>(at));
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

template <ByteOrder Order>
struct Avx2 {
  GATORD_AVX2 static __m256i uid_difference(const State& state, const std::uint8_t* samples, std::size_t at) {
    const std::uint8_t* pattern = state.pattern.data();
    return ((load_vector(samples + at) ^ load_vector(pattern + at)) & load_vector(state.uid_mask.data())) |
           ((load_vector(samples + at + 16) ^ load_vector(pattern + at + 16)) &
            load_vector(state.uid_mask.data() + 16));
  }

  GATORD_AVX2 static bool matches(const State& state, const std::uint8_t* samples) {
    __m256i difference = uid_difference(state, samples, state.last_block);
    for (std::size_t at = 0; at < state.last_block; at += CaptureAccumulator::block_size)
      difference |= uid_difference(state, samples, at);
    return _mm256_testz_si256(difference, difference) != 0;
  }

  GATORD_AVX2 static void accumulate(State& state, const std::uint8_t* samples, std::size_t count, std::size_t stride) {
    std::size_t at = 0;
    for (CaptureAccumulator::Block& block : state.blocks) {
      const std::uint8_t* column = samples + std::min(at, state.last_block);
      __m256i low_sums = load_vector(block.sum.data());
      __m256i high_sums = load_vector(block.sum.data() + 4);
      __m256i min = load_vector(block.min.data());
      __m256i max = load_vector(block.max.data());
      __m256i values = min;
      for (std::size_t i = 0; i < count; ++i) {
        values = gather_values<Order>(column + i * stride);
        low_sums = _mm256_add_epi64(low_sums, _mm256_cvtepu32_epi64(_mm256_castsi256_si128(values)));
        high_sums = _mm256_add_epi64(high_sums, _mm256_cvtepu32_epi64(_mm256_extracti128_si256(values, 1)));
        min = _mm256_min_epu32(min, values);
        max = _mm256_max_epu32(max, values);
      }
      store_vector(block.sum.data(), low_sums);
      store_vector(block.sum.data() + 4, high_sums);
      store_vector(block.min.data(), min);
      store_vector(block.max.data(), max);
      store_vector(block.last.data(), values);
      at += CaptureAccumulator::block_size;
    }
  }

  // Flattened, since the shared loops could not otherwise take in code for another processor.
  GATORD_AVX2 __attribute__((flatten)) static bool one(State& state, const std::uint8_t* samples) {
    return add_one<Avx2>(state, samples);
  }
  GATORD_AVX2 __attribute__((flatten)) static std::size_t run(State& state, CaptureAccumulator::Run& run) {
    return add_run<Avx2>(state, run);
  }
};
#elif defined(__AARCH64EL__)

/// A block as three vectors: the UIDs, and the two halves of the values.
uint16x8x3_t load_block(const std::uint8_t* at) { return vld3q_u16(reinterpret_cast<const std::uint16_t*>(at)); }

template <ByteOrder Order>
struct Neon {
  static bool matches(const State& state, const std::uint8_t* samples) {
    const auto differences = [&](std::size_t at) {
      return veorq_u16(load_block(samples + at).val[0], load_block(&state.pattern[at]).val[0]);
    };
    uint16x8_t difference = vandq_u16(differences(state.last_block), load_block(state.uid_mask.data()).val[0]);
    for (std::size_t at = 0; at < state.last_block; at += CaptureAccumulator::block_size)
      difference = vorrq_u16(difference, differences(at));
    return vmaxvq_u16(difference) == 0;
  }

  static uint32x4x2_t gather_values(const std::uint8_t* at) {
    const uint16x8x3_t block = load_block(at);
    const auto join = [](uint16x8_t halves) {
      const uint8x16_t bytes = vreinterpretq_u8_u16(halves);
      return vreinterpretq_u32_u8(Order == ByteOrder::little ? bytes : vrev32q_u8(bytes));
    };
    return {{join(vzip1q_u16(block.val[1], block.val[2])), join(vzip2q_u16(block.val[1], block.val[2]))}};
  }

  static void accumulate(State& state, const std::uint8_t* samples, std::size_t count, std::size_t stride) {
    std::size_t at = 0;
    for (CaptureAccumulator::Block& block : state.blocks) {
      const std::uint8_t* column = samples + std::min(at, state.last_block);
      uint64x2x4_t sums = vld1q_u64_x4(block.sum.data());
      uint32x4x2_t min = vld1q_u32_x2(block.min.data());
      uint32x4x2_t max = vld1q_u32_x2(block.max.data());
      uint32x4x2_t values = min;
      for (std::size_t i = 0; i < count; ++i) {
        values = gather_values(column + i * stride);
        for (std::size_t half = 0; half < 2; ++half) {
          sums.val[2 * half] = vaddw_u32(sums.val[2 * half], vget_low_u32(values.val[half]));
          sums.val[2 * half + 1] = vaddw_high_u32(sums.val[2 * half + 1], values.val[half]);
          min.val[half] = vminq_u32(min.val[half], values.val[half]);
          max.val[half] = vmaxq_u32(max.val[half], values.val[half]);
        }
      }
      vst1q_u64_x4(block.sum.data(), sums);
      vst1q_u32_x2(block.min.data(), min);
      vst1q_u32_x2(block.max.data(), max);
      vst1q_u32_x2(block.last.data(), values);
      at += CaptureAccumulator::block_size;
    }
  }
};
#endif

}  // namespace

Kernel best_kernel() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return Kernel::avx2;
#elif defined(__AARCH64EL__)
  return Kernel::neon;
#endif
  return Kernel::portable;
}

template <ByteOrder Order>
void CaptureAccumulator::choose_kernel([[maybe_unused]] Kernel kernel) {
  add_one_ = add_one<Portable<Order>>;
  add_run_ = add_run<Portable<Order>>;
#ifdef __x86_64__
  if (kernel != Kernel::avx2) return;
  add_run_ = Avx2<Order>::run;
  // A capture by itself has nothing after it that may be read.
  if (state_.size >= block_size) add_one_ = Avx2<Order>::one;
#elif defined(__AARCH64EL__)
  if (kernel != Kernel::neon) return;
  add_run_ = add_run<Neon<Order>>;
  if (state_.size >= block_size) add_one_ = add_one<Neon<Order>>;
#endif
}

void CaptureAccumulator::assign(const protocol::CaptureView& capture, Kernel kernel) {
  state_.size = capture.samples.size();
  state_.last_block = state_.size - std::min(state_.size, block_size);
  state_.pattern.assign(capture.samples.begin(), capture.samples.end());
  state_.pattern.resize(std::max(state_.size, block_size));
  for (std::size_t at = 0; at < block_size; ++at)
    state_.uid_mask[at] = at < state_.size && at % sample_size < sizeof(protocol::Uid) ? 0xff : 0;
  state_.blocks.resize((capture.size() + block_width - 1) / block_width);
  if (capture.order == ByteOrder::little)
    choose_kernel<ByteOrder::little>(kernel);
  else
    choose_kernel<ByteOrder::big>(kernel);
  reset_totals();
}

model::Totals CaptureAccumulator::totals(std::size_t position) const {
  const auto [number, lane] = lane_of(state_, position);
  const Block& block = state_.blocks[number];
  return {block.sum[lane], block.min[lane], block.max[lane], block.last[lane]};
}

void CaptureAccumulator::reset_totals() {
  Block empty{};
  empty.min.fill(UINT32_MAX);
  std::ranges::fill(state_.blocks, empty);
}

}  // namespace gatord::ingest
