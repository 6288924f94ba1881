#include "server/model/jobs.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace gatord::model {

using protocol::Sample;

void JobTracker::add(const Capture& capture, protocol::JobMark mark, Findings& findings) {
  const auto earlier = open_.extract(mark.object_id);
  if (earlier) open_items_ -= 1 + earlier.mapped().samples.size();
  if (mark.phase == protocol::JobPhase::after) {
    if (earlier)
      close(mark.object_id, earlier.mapped(), capture, findings);
    else
      report_unpaired(mark.object_id, findings.packet_offset(), "before", findings);
    return;
  }
  if (earlier) report_unpaired(mark.object_id, earlier.mapped().offset, "after", findings);
  if (open_items_ >= max_open_items) {
    findings.add_gap({Findings::Figures::jobs, "more jobs were open at once than the limit (unpaired-job)"});
    abandon_open(findings);
  }

  Open open{findings.packet_offset(), capture.timestamp_ns, {capture.samples.begin(), capture.samples.end()}};
  std::ranges::sort(open.samples, {}, &Sample::uid);
  open_items_ += 1 + open.samples.size();
  open_.emplace(mark.object_id, std::move(open));
}

void JobTracker::close(std::uint64_t object_id, const Open& open, const Capture& after, Findings& findings) {
  ++paired_;
  if (after.timestamp_ns >= open.start_ns) {
    durations_.add(after.timestamp_ns - open.start_ns);
  } else {
    findings.add({protocol::Code::end_before_start, findings.packet_offset() + protocol::header_size, "end of job",
                  std::to_string(after.timestamp_ns), fmt::format("at least its start, {}", open.start_ns)});
    findings.add_gap({Findings::Figures::jobs, "a job ends before it starts, and has no time (end-before-start)"});
  }
  mock::Job job{object_id, open.start_ns, after.timestamp_ns, {}};
  for (const Sample sample : after.samples) {
    const auto before = std::ranges::lower_bound(open.samples, sample.uid, {}, &Sample::uid);
    if (before != open.samples.end() && before->uid == sample.uid)
      job.values.push_back({sample.uid, before->value, sample.value});
  }
  if (recent_.size() == recent_jobs) recent_.pop_front();
  recent_.push_back(std::move(job));
}

void JobTracker::abandon_open(Findings& findings) {
  for (const auto& [object_id, open] : open_) report_unpaired(object_id, open.offset, "after", findings);
  open_.clear();
  open_items_ = 0;
}

void JobTracker::report_unpaired(std::uint64_t object_id, std::uint64_t offset, std::string_view missing,
                                 Findings& findings) {
  ++unpaired_;
  findings.add_earlier({protocol::Code::unpaired_job, offset, fmt::format("capture {} job", missing),
                        fmt::format("none for object {}", object_id), "one"});
}

mock::Jobs JobTracker::snapshot() const {
  return {paired_, unpaired_, durations_.timing(), {recent_.begin(), recent_.end()}};
}

}  // namespace gatord::model
