#include "server/cli/capture_check.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "gatord/protocol/detail/apc.hpp"

namespace gatord::cli {

void CaptureCheck::add(const mock::Agent& agent, bool has_left) {
  for (const mock::Series& series : agent.series) {
    const protocol::apc::CounterName name{series.category, series.device, series.counter_set, series.name};
    std::erase_if(unsampled_, [&](const std::string& text) { return name.is_named(text); });
  }
  if (knows_status_ || agent.release.empty()) return;
  Process& process = processes_[{agent.metadata.process_name, agent.metadata.pid}];
  if (!has_left || agent.timeline.inferences.count > 0) process.has_begun = true;
  if (has_left && agent.timeline.unfinished_spans > 0) process.has_broken_off = true;
}

support::Failure CaptureCheck::failure() const {
  for (const auto& [id, process] : processes_) {
    if (process.has_begun && !process.has_broken_off) continue;
    return fmt::format("{} (pid {}) left {}, so it may have crashed", protocol::excerpt(id.first), id.second,
                       process.has_broken_off ? "in the middle of an inference" : "before its first inference");
  }
  if (unsampled_.empty()) return std::nullopt;
  return fmt::format("no agent sent samples of {} (--counters)", fmt::join(unsampled_, ", "));
}

}  // namespace gatord::cli
