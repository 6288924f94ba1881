#include "gatord/protocol/capture.hpp"

#include "cursor.hpp"

namespace gatord::protocol {
namespace {

void write_samples(Writer& out, std::span<const Sample> samples) {
  for (const Sample& sample : samples) {
    out.u16(sample.uid);
    out.u32(sample.value);
  }
}

}  // namespace

Decoded<CaptureView> decode_capture(const Packet& packet) {
  const bool periodic = packet.kind() == PacketKind::periodic_capture;
  const std::size_t fixed = periodic ? 8 : 16;
  if (auto problem = check_length(packet, fixed, sample_size)) return {{}, {*problem}};
  Cursor body(packet);
  CaptureView capture{body.u64("timestamp"), {}, packet.body.subspan(fixed), packet.order};
  if (!periodic) {
    const JobPhase phase = packet.kind() == PacketKind::capture_before_job ? JobPhase::before : JobPhase::after;
    capture.job = {phase, body.u64("object id")};
  }
  return {capture, {}};
}

void encode_capture(Writer& out, std::uint64_t timestamp_ns, std::span<const Sample> samples, Dialect dialect) {
  write_packet(out, dialect == Dialect::v19_11 ? PacketKind::timeline_declarations : PacketKind::periodic_capture, [&] {
    out.u64(timestamp_ns);
    write_samples(out, samples);
  });
}

void encode_job_capture(Writer& out, std::uint64_t timestamp_ns, JobMark job, std::span<const Sample> samples) {
  write_packet(out, job.phase == JobPhase::before ? PacketKind::capture_before_job : PacketKind::capture_after_job,
               [&] {
                 out.u64(timestamp_ns);
                 out.u64(job.object_id);
                 write_samples(out, samples);
               });
}

}  // namespace gatord::protocol
