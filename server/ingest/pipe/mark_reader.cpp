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
  if (mark.kind == Mark::skipped)
    return report(protocol::Code::dropped_inferences, "inferences", "some that were not sent", {});
  if (mark.kind == Mark::missed)
    return report(protocol::Code::dropped_jobs, "runs of the job", "some that were not captured", {jobs});

  if (!model_.preparation) model_.preparation = std::make_unique<model::PreparationTimes>();
  if (mark.kind == Mark::start) is_open_ = true;
  if (mark.kind == Mark::end) is_open_ = false;
  if (mark.kind == Mark::loading) model_.preparation->loading.add(mark.number);
  if (mark.kind == Mark::optimizing) model_.preparation->optimizing.add(mark.number);
  if (mark.kind == Mark::dropped)
    report(protocol::Code::dropped_packets, "packets", "some that Arm NN could not send",
           {counters, inferences, layers, spans});
}

void MarkReader::finish(std::uint64_t offset) {
  if (!is_open_) return;
  model_.findings.enter_packet(offset);
  model_.findings.add_loss({protocol::Code::unfinished_stream, offset, "end of the stream", "no mark",
                            "the preload library's mark of an orderly end"});
}

}  // namespace gatord::ingest
