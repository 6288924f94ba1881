#include "gatord/protocol/packet.hpp"

#include <array>

namespace gatord::protocol {

std::span<const PacketKind> all_packet_kinds() {
  using enum PacketKind;
  static constexpr std::array kinds{metadata,           acknowledgement,    directory,         directory_request,
                                    periodic_selection, job_selection,      activate_timeline, deactivate_timeline,
                                    periodic_capture,   capture_before_job, capture_after_job, timeline_declarations,
                                    timeline_messages};
  return kinds;
}

std::string_view name_of(PacketKind kind) {
  switch (kind) {
    case PacketKind::metadata:
      return "stream metadata";
    case PacketKind::acknowledgement:
      return "acknowledgement";
    case PacketKind::directory:
      return "counter directory";
    case PacketKind::directory_request:
      return "directory request";
    case PacketKind::periodic_selection:
      return "periodic selection";
    case PacketKind::job_selection:
      return "per-job selection";
    case PacketKind::activate_timeline:
      return "activate timeline";
    case PacketKind::deactivate_timeline:
      return "deactivate timeline";
    case PacketKind::timeline_declarations:
      return "timeline declarations";
    case PacketKind::timeline_messages:
      return "timeline messages";
    case PacketKind::periodic_capture:
      return "periodic capture";
    case PacketKind::capture_before_job:
      return "capture before job";
    case PacketKind::capture_after_job:
      return "capture after job";
  }
  return "unknown";
}

}  // namespace gatord::protocol
