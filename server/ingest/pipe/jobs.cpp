#include "server/ingest/pipe/jobs.hpp"

#include <cstring>
#include <utility>

#include <fmt/format.h>

namespace gatord::ingest {

using model::Findings;

namespace {

/// The limit on open jobs counts samples, so a buffer must not stay much larger than they are.
void resize(protocol::Buffer& samples, std::size_t size) {
  if (samples.capacity() > 2 * size + 256) samples = protocol::Buffer();
  samples.resize(size);
}

}  // namespace

inline void JobTracker::Half::assign(const protocol::CaptureView& capture, std::uint64_t packet_offset) {
  offset = packet_offset;
  timestamp_ns = capture.timestamp_ns;
  if (samples.size() != capture.samples.size()) resize(samples, capture.samples.size());
  if (!samples.empty()) std::memcpy(samples.data(), capture.samples.data(), samples.size());
}

inline void JobTracker::Half::swap(Half& other) noexcept {
  std::swap(offset, other.offset);
  std::swap(timestamp_ns, other.timestamp_ns);
  samples.swap(other.samples);
  sums_between.swap(other.sums_between);
}

void JobTracker::add_between(const protocol::CaptureView& capture) {
  for (std::size_t i = 0; i < capture.size(); ++i) sums_between_[capture[i].uid] += capture[i].value;
}

inline void JobTracker::note_sums(Half& half, const protocol::CaptureView& capture) {
  if (sums_between_.empty()) return;
  half.sums_between = std::vector<std::uint64_t>(capture.size());
  for (std::size_t i = 0; i < capture.size(); ++i) half.sums_between[i] = sums_between_[capture[i].uid];
}

std::uint64_t JobTracker::add(const protocol::CaptureView& capture, Findings& findings) {
  const protocol::JobMark& mark = *capture.job;
  order_ = capture.order;
  if (mark.phase == protocol::JobPhase::before) {
    open(capture, mark.object_id, findings);
    return 0;
  }
  const std::uint64_t job_ns = close(capture, mark.object_id, findings);
  if (has_open()) add_between(capture);
  return job_ns;
}

inline JobTracker::Half* JobTracker::find_open(std::uint64_t object_id) {
  if (object_id == newest_id_) return &newest_;
  const auto found = open_.find(object_id);
  return found == open_.end() ? nullptr : &found->second;
}

inline void JobTracker::erase_open(std::uint64_t object_id) {
  if (object_id == newest_id_)
    newest_id_.reset();
  else
    open_.erase(object_id);
}

void JobTracker::move_newest_to_map() {
  if (newest_id_) open_.emplace(*newest_id_, std::exchange(newest_, {}));
  newest_id_.reset();
}

void JobTracker::open(const protocol::CaptureView& capture, std::uint64_t object_id, Findings& findings) {
  if (const Half* earlier = find_open(object_id)) {
    open_items_ -= earlier->items();
    report_unpaired(object_id, earlier->offset, second_half, findings);
    erase_open(object_id);
  }
  if (open_items_ >= max_open_items) {
    findings.add_gap({Findings::Figures::jobs, "more jobs were open at once than the limit (unpaired-job)"});
    abandon_open(findings);
    findings.mark_as_loss(protocol::Code::unpaired_job);
  }
  if (has_open()) add_between(capture);
  if (newest_id_) move_newest_to_map();
  newest_id_ = object_id;
  newest_.assign(capture, findings.packet_offset());
  note_sums(newest_, capture);
  open_items_ += newest_.items();
}

std::uint64_t JobTracker::close(const protocol::CaptureView& capture, std::uint64_t object_id, Findings& findings) {
  Half* before = find_open(object_id);
  if (before == nullptr) {
    report_unpaired(object_id, findings.packet_offset(), first_half, findings);
    return 0;
  }
  open_items_ -= before->items();
  Paired& job = recent_.size() < recent_jobs ? recent_.emplace_back() : recent_[paired_ % recent_jobs];
  ++paired_;
  job.object_id = object_id;
  job.before.swap(*before);
  erase_open(object_id);
  job.after.assign(capture, findings.packet_offset());
  note_sums(job.after, capture);

  const std::uint64_t start_ns = job.before.timestamp_ns;
  if (capture.timestamp_ns >= start_ns) {
    durations_.add(capture.timestamp_ns - start_ns);
    return capture.timestamp_ns - start_ns;
  }
  findings.add({protocol::Code::end_before_start, findings.packet_offset() + protocol::header_size, "end of job",
                std::to_string(capture.timestamp_ns), fmt::format("at least its start, {}", start_ns)});
  findings.mark_as_loss(protocol::Code::end_before_start);
  findings.add_gap({Findings::Figures::jobs, "a job ends before it starts, and has no time (end-before-start)"});
  return 0;
}

mock::Job JobTracker::describe(const Paired& job) const {
  const protocol::CaptureView before{0, {}, job.before.samples, order_};
  const protocol::CaptureView after{0, {}, job.after.samples, order_};
  const auto sum_at = [](const Half& half, std::size_t i) {
    return half.sums_between.empty() ? 0 : half.sums_between[i];
  };
  std::map<protocol::Uid, std::size_t> places_before;
  for (std::size_t i = 0; i < before.size(); ++i) places_before.emplace(before[i].uid, i);
  mock::Job described{job.object_id, job.before.timestamp_ns, job.after.timestamp_ns, {}};
  for (std::size_t i = 0; i < after.size(); ++i) {
    const auto [uid, value] = after[i];
    const auto earlier = places_before.find(uid);
    if (earlier == places_before.end()) continue;
    const std::uint64_t between = sum_at(job.after, i) - sum_at(job.before, earlier->second);
    described.values.push_back({uid, before[earlier->second].value, value, between + value});
  }
  return described;
}

void JobTracker::abandon_open(Findings& findings) {
  move_newest_to_map();
  for (const auto& [object_id, open] : open_) report_unpaired(object_id, open.offset, second_half, findings);
  open_.clear();
  open_items_ = 0;
}

void JobTracker::report_unpaired(std::uint64_t object_id, std::uint64_t offset, std::string_view missing,
                                 Findings& findings) {
  ++unpaired_;
  findings.add_earlier({protocol::Code::unpaired_job, offset, std::string(missing),
                        fmt::format("none for object {}", object_id), "one"});
}

void JobTracker::finish(Findings& findings) {
  abandon_open(findings);
  if (durations_.saturated()) findings.add_saturation();
}

mock::Jobs JobTracker::snapshot() const {
  mock::Jobs jobs{paired_, unpaired_, durations_.timing(), {}};
  for (std::uint64_t job = paired_ - recent_.size(); job < paired_; ++job)
    jobs.recent.push_back(describe(recent_[job % recent_jobs]));
  return jobs;
}

}  // namespace gatord::ingest
