#include "client-sim/agent/library/sampler.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace gatord::agent::detail {

using protocol::JobMark;
using protocol::JobPhase;
using protocol::Uid;

Sampler::Sampler(Inputs inputs) : inputs_(std::move(inputs)) {
  for (const Declarations::Source& source : inputs_.sources) {
    std::optional<Tally>& tally = tallies_.emplace_back();
    if (source.absolute) continue;
    tally.emplace(source.width, Tally::Reading{inputs_.read(source.counter, source.core), inputs_.now_ns()});
    has_tallies_ = true;
    has_registers_ = has_registers_ || tally->wraps();
  }
}

void Sampler::report(std::size_t uid, const std::string& problem) const {
  inputs_.on_error(fmt::format("the counter {} {}", protocol::excerpt(inputs_.sources[uid].name), problem));
}

std::optional<std::uint64_t> Sampler::read(std::size_t uid) {
  try {
    return inputs_.read(inputs_.sources[uid].counter, inputs_.sources[uid].core);
  } catch (...) {
    // On the library's thread, the host's exception would end its process.
    report(uid, "could not be read, because the function threw");
    return std::nullopt;
  }
}

void Sampler::count(std::size_t uid, Tally::Reading reading) {
  std::optional<Tally>& tally = tallies_[uid];
  if (!tally) return;
  const std::size_t parts_of_others = parts_ - tally->parts().size();
  const support::Failure doubt = tally->add(reading, most_parts - parts_);
  parts_ = parts_of_others + tally->parts().size();
  if (doubt) report(uid, *doubt);
}

void Sampler::refresh() {
  const support::Lock lock(mutex_);
  // Half the period, or a timer that fires a moment early would double it.
  constexpr auto oldest_ns = static_cast<std::uint64_t>(slow_period.count() / 2);
  const std::uint64_t now_ns = inputs_.now_ns();
  for (std::size_t uid = 0; uid < tallies_.size(); ++uid) {
    const std::optional<Tally>& tally = tallies_[uid];
    const bool is_due = tally && (tally->wraps() || tally->last_read_ns() + oldest_ns <= now_ns);
    if (!is_due) continue;
    if (const std::optional<std::uint64_t> value = read(uid)) count(uid, {*value, inputs_.now_ns()});
  }
}

void Sampler::write_parts(const std::vector<Uid>& uids) {
  std::vector<std::pair<std::uint64_t, Uid>> parts;
  for (const Uid uid : uids) {
    const std::optional<Tally>& tally = tallies_[uid];
    if (!tally) continue;
    for (const std::uint64_t ns : tally->parts()) parts.emplace_back(ns, uid);
  }
  std::ranges::sort(parts);
  protocol::Writer out(waiting_.packets, protocol::native_order);
  for (const auto& [ns, uid] : parts) {
    const protocol::Sample part{uid, protocol::part_value};
    encode_capture(out, ns, {&part, 1});
  }
  parts_ -= parts.size();
  waiting_.count += parts.size();
}

bool Sampler::capture(const std::vector<Uid>& uids, std::optional<JobMark> job) {
  std::vector<std::uint64_t> values;
  values.reserve(uids.size());
  for (const Uid uid : uids) {
    const std::optional<std::uint64_t> value = read(uid);
    if (!value) {
      ++waiting_.dropped;
      if (job) ++waiting_.missed_jobs;
      return false;
    }
    values.push_back(*value);
  }
  const std::uint64_t now_ns = inputs_.now_ns();
  for (std::size_t i = 0; i < uids.size(); ++i) count(uids[i], {values[i], now_ns});
  write_parts(uids);

  std::vector<protocol::Sample> samples(uids.size());
  for (std::size_t i = 0; i < uids.size(); ++i) {
    std::optional<Tally>& tally = tallies_[uids[i]];
    const auto level = static_cast<std::uint32_t>(std::min<std::uint64_t>(values[i], protocol::saturated_value));
    samples[i] = {uids[i], tally ? tally->take() : level};
  }
  protocol::Writer out(waiting_.packets, protocol::native_order);
  if (job)
    encode_job_capture(out, now_ns, *job, samples);
  else
    encode_capture(out, now_ns, samples);
  ++waiting_.count;
  return true;
}

bool Sampler::capture(const std::vector<Uid>& uids) {
  const support::Lock lock(mutex_);
  return capture(uids, std::nullopt);
}

std::uint64_t Sampler::begin_job(std::uint64_t object_id) {
  if (object_id != selected_id_) return 0;
  const support::Lock lock(mutex_);
  if (object_id != job_.object_id || job_.uids.empty()) return 0;
  // The server pairs captures by their id alone.
  if (open_job_) inputs_.on_error(fmt::format("a run of the job {} was not captured, since another was", object_id));
  if (open_job_ || waiting_.packets.size() >= most_waiting_bytes) {
    waiting_.dropped += 2;
    ++waiting_.missed_jobs;
    return 0;
  }
  const bool is_captured = capture(job_.uids, JobMark{JobPhase::before, object_id});
  if (!is_captured) return 0;
  ++jobs_begun_;
  open_job_ = {jobs_begun_, job_};
  return jobs_begun_;
}

void Sampler::end_job(std::uint64_t number) {
  const support::Lock lock(mutex_);
  if (!open_job_ || open_job_->number != number) return;
  const protocol::JobSelection job = std::move(open_job_->selection);
  open_job_.reset();
  capture(job.uids, JobMark{JobPhase::after, job.object_id});
}

Sampler::Captures Sampler::take() {
  const support::Lock lock(mutex_);
  return std::exchange(waiting_, {});
}

Sampler::Captures Sampler::select_job(protocol::JobSelection selection) {
  const support::Lock lock(mutex_);
  // A run that is under way gets its second capture, but without the counters that its new echo leaves out.
  if (open_job_ && open_job_->selection.object_id == selection.object_id)
    std::erase_if(open_job_->selection.uids, [&](Uid uid) { return !std::ranges::binary_search(selection.uids, uid); });
  selected_id_ = selection.object_id;
  job_ = std::move(selection);
  return std::exchange(waiting_, {});
}

Sampler::Captures Sampler::disconnect() {
  const support::Lock lock(mutex_);
  job_ = {};
  selected_id_ = 0;
  open_job_.reset();
  return std::exchange(waiting_, {});
}

}  // namespace gatord::agent::detail
