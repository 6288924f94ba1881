#include "server/ingest/pipe/mark_reader.hpp"

#include <algorithm>

namespace gatord::ingest {

void MarkReader::add(preload::Mark mark) {
  using preload::Mark;
  using enum model::Findings::Figures;
  if (mark.kind == Mark::skipped) {
    return model_.findings.add_loss({protocol::Code::dropped_inferences, model_.findings.packet_offset(), "inferences",
                                     "some that the agent did not send", "all of them"},
                                    {}, std::clamp<std::uint64_t>(mark.number, 1, UINT32_MAX));
  }
  if (!model_.preparation) model_.preparation = std::make_unique<model::PreparationTimes>();
  if (mark.kind == Mark::start) is_open_ = true;
  if (mark.kind == Mark::end) is_open_ = false;
  if (mark.kind == Mark::loading) model_.preparation->loading.add(mark.number);
  if (mark.kind == Mark::optimizing) model_.preparation->optimizing.add(mark.number);
  if (mark.kind != Mark::dropped || mark.number == 0) return;
  model_.findings.add_loss({protocol::Code::dropped_packets, model_.findings.packet_offset(), "packets",
                            "some that Arm NN could not send", "all of them"},
                           {counters, inferences, layers, spans}, std::min<std::uint64_t>(mark.number, UINT32_MAX));
}

void MarkReader::finish(std::uint64_t offset) {
  if (!is_open_) return;
  model_.findings.enter_packet(offset);
  model_.findings.add_loss({protocol::Code::unfinished_stream, offset, "end of the stream", "no mark",
                            "the preload library's mark of an orderly end"});
}

}  // namespace gatord::ingest
