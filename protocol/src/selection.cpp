#include "gatord/protocol/selection.hpp"

#include "cursor.hpp"

namespace gatord::protocol {
namespace {

/// Both selections are one number and then UIDs, or nothing at all.
template <class Selection, class Number>
Decoded<Selection> decode_selection(const Packet& packet) {
  if (packet.body.empty()) return {Selection{}, {}};
  if (auto problem = check_length(packet, sizeof(Number), sizeof(Uid))) return {{}, {*problem}};
  Cursor body(packet);
  Selection selection{static_cast<Number>(body.sized(sizeof(Number), "selection")), {}};
  while (body.remaining() > 0) selection.uids.push_back(body.u16("UID"));
  return {std::move(selection), {}};
}

}  // namespace

Decoded<PeriodicSelection> decode_periodic_selection(const Packet& packet) {
  return decode_selection<PeriodicSelection, std::uint32_t>(packet);
}

Decoded<JobSelection> decode_job_selection(const Packet& packet) {
  return decode_selection<JobSelection, std::uint64_t>(packet);
}

void encode(Writer& out, const PeriodicSelection& selection) {
  write_packet(out, PacketKind::periodic_selection, [&] {
    out.u32(selection.period_us);
    for (const Uid uid : selection.uids) out.u16(uid);
  });
}

void encode(Writer& out, const JobSelection& selection) {
  write_packet(out, PacketKind::job_selection, [&] {
    if (selection == JobSelection{}) return;
    out.u64(selection.object_id);
    for (const Uid uid : selection.uids) out.u16(uid);
  });
}

}  // namespace gatord::protocol
