#include "server/ingest/pipe/mark_reader.hpp"

#include <algorithm>

namespace gatord::ingest {

void MarkReader::add(preload::Mark mark) {
  using preload::Mark;
  using enum model::Findings::Figures;
  const auto report = [&](protocol::Code code, const char* field, const char* seen,
                          std::initializer_list<model::Findings::Figures> lost) {
    if (mark.number == 0) return;
    model_.findings.add_loss({code, model_.findings.packet_offset(), field, seen, "all of them"}, lost,
                             std::min<std::uint64_t>(mark.number, UINT32_MAX));
  };
  if (mark.kind == Mark::dropped_inferences)
    return report(protocol::Code::dropped_inferences, "inferences", "some that were not sent", {});
  if (mark.kind == Mark::dropped_jobs)
    return report(protocol::Code::dropped_jobs, "runs of the job", "some that were not captured", {jobs});
  if (mark.kind == Mark::end) return open_by_.reset();
  if (mark.kind == Mark::open) {
    if (expects_end_of_driver_) open_by_ = mark.kind;
    return;
  }

  // The rest are the preload library's.
  if (!model_.preparation) model_.preparation = std::make_unique<model::PreparationTimes>();
  if (mark.kind == Mark::start) open_by_ = mark.kind;
  if (mark.kind == Mark::loading) model_.preparation->loading.add(mark.number);
  if (mark.kind == Mark::optimizing) model_.preparation->optimizing.add(mark.number);
  if (mark.kind == Mark::dropped)
    report(protocol::Code::dropped_packets, "packets", "some that Arm NN could not send",
           {counters, inferences, layers, spans});
}

void MarkReader::finish(std::uint64_t offset) {
  // gatord::agent can mark the start only once it is acknowledged, and does so in one write with its directory.
  const protocol::Metadata* metadata = model_.metadata();
  if (metadata != nullptr && metadata->info == protocol::agent_library_info && model_.directory() == nullptr)
    add({preload::Mark::open});
  if (!open_by_) return;
  model_.findings.enter_packet(offset);
  model_.findings.add_loss(
      {protocol::Code::unfinished_stream, offset, "end of the stream", "no mark",
       is_in_armnn() ? "the preload library's mark of an orderly end" : "the agent's mark of an orderly end"});
}

}  // namespace gatord::ingest
