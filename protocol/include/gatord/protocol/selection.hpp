#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/problem.hpp"

namespace gatord::protocol {

/// Of gatord-mock's default selection, which the bridge makes in its place.
inline constexpr std::uint32_t default_period_us = 10'000;

struct PeriodicSelection {
  std::uint32_t period_us = 0;
  std::vector<Uid> uids;

  [[nodiscard]] bool stops() const { return period_us == 0 || uids.empty(); }
  bool operator==(const PeriodicSelection&) const = default;
};

struct JobSelection {
  std::uint64_t object_id = 0;
  std::vector<Uid> uids;  ///< None stops the captures.
  bool operator==(const JobSelection&) const = default;
};

Decoded<PeriodicSelection> decode_periodic_selection(const Packet& packet);
Decoded<JobSelection> decode_job_selection(const Packet& packet);

void encode(Writer& out, const PeriodicSelection& selection);
void encode(Writer& out, const JobSelection& selection);

/// gatord's period, and what it sends, each with an empty body, when no capture is running.
inline constexpr std::uint32_t gatord_period_us = 1000;
inline constexpr std::array gatord_stops{PacketKind::deactivate_timeline, PacketKind::periodic_selection,
                                         PacketKind::job_selection};

}  // namespace gatord::protocol
