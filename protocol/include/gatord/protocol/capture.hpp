#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/dialect.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/problem.hpp"

namespace gatord::protocol {

inline constexpr std::size_t sample_size = 6;

/// A sample has this value if the true one is larger, or not known.
inline constexpr std::uint32_t saturated_value = UINT32_MAX;
/// A delta that does not fit in a sample is sent as *parts* of this value, and a rest.
inline constexpr std::uint32_t part_value = saturated_value - 1;

struct Sample {
  Uid uid = 0;
  std::uint32_t value = 0;
  bool operator==(const Sample&) const = default;
};

enum class JobPhase : std::uint8_t { before, after };

struct JobMark {
  JobPhase phase = JobPhase::before;
  std::uint64_t object_id = 0;
  bool operator==(const JobMark&) const = default;
};

/// A periodic or per-job capture, read in place. It is valid while its packet is.
struct CaptureView {
  std::uint64_t timestamp_ns = 0;
  std::optional<JobMark> job;
  Bytes samples;
  ByteOrder order = ByteOrder::little;

  [[nodiscard]] std::size_t size() const { return samples.size() / sample_size; }
  Sample operator[](std::size_t index) const {
    const std::uint8_t* at = samples.data() + index * sample_size;
    return {load<Uid>(at, order), load<std::uint32_t>(at + 2, order)};
  }
  /// A part has a capture of its own, with the time at which the counter had counted that far.
  [[nodiscard]] bool is_part() const { return !job && size() == 1 && (*this)[0].value == part_value; }
};

Decoded<CaptureView> decode_capture(const Packet& packet);

void encode_capture(Writer& out, std::uint64_t timestamp_ns, std::span<const Sample> samples,
                    Dialect dialect = Dialect::current);
void encode_job_capture(Writer& out, std::uint64_t timestamp_ns, JobMark job, std::span<const Sample> samples);

}  // namespace gatord::protocol
