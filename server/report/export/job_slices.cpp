#include "server/report/export/job_slices.hpp"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

namespace gatord::report {
namespace {

constexpr std::size_t most_jobs = 1U << 16;
constexpr std::size_t most_dependencies = 1U << 20;
constexpr std::size_t most_job_tracks = 4096;
constexpr std::size_t most_job_rows = 1024;

}  // namespace

void JobSlices::add(Job job, TraceWriter::Track process) {
  jobs_.push_back(std::move(job));
  if (jobs_.size() == most_jobs) write_earliest(most_jobs / 2, process);
}

void JobSlices::add(Dependency dependency) {
  if (dependencies_.size() < most_dependencies)
    dependencies_.push_back(dependency);
  else
    ++lost_;
}

void JobSlices::end_process(TraceWriter::Track process) {
  write_earliest(jobs_.size(), process);
  rows_.clear();
}

/// The jobs are in the order of their starts.
void JobSlices::link_until(std::uint64_t time) {
  std::map<std::uint64_t, std::vector<Job*>> by_key;
  for (Job& job : jobs_) by_key[job.key].push_back(&job);
  // Of several with one key, the last that had started is meant.
  const auto find = [&](std::uint64_t key, std::uint64_t when) -> Job* {
    const auto found = by_key.find(key);
    if (found == by_key.end()) return nullptr;
    const auto later = std::ranges::upper_bound(found->second, when, {}, &Job::start);
    return later == found->second.begin() ? *later : *(later - 1);
  };
  std::set<std::pair<const Job*, const Job*>> linked;
  std::vector<Dependency> undecided;
  for (const Dependency& dependency : dependencies_) {
    Job* job = find(dependency.job, dependency.time);
    Job* needed = find(dependency.needed_job, dependency.time);
    const bool has_both = job != nullptr && needed != nullptr && job != needed && needed->start <= job->end;
    if (dependency.time > time && !(has_both && job->start == dependency.time)) {
      undecided.push_back(dependency);
    } else if (!has_both) {
      ++lost_;
    } else if (linked.emplace(needed, job).second) {
      ++last_flow_;
      needed->leaving.push_back(last_flow_);
      job->arriving.push_back(last_flow_);
    }
  }
  dependencies_ = std::move(undecided);
}

void JobSlices::write_earliest(std::size_t count, TraceWriter::Track process) {
  std::ranges::stable_sort(jobs_, {}, &Job::start);
  link_until(count == jobs_.size() ? UINT64_MAX : jobs_.back().start);
  for (const Job& job : std::span(jobs_).first(count)) {
    if (rows_.size() >= most_job_tracks) rows_.clear();
    std::vector<Row>& rows = rows_[job.track];
    auto row = std::ranges::find_if(rows, [&](const Row& one) { return one.free_from <= job.start; });
    if (row == rows.end()) {
      if (rows.size() == most_job_rows) rows.pop_back();
      row =
          rows.insert(rows.end(), Row{trace_.child(process, rows.empty() ? job.track : job.track + " (overlapping)")});
    }
    row->free_from = job.end;
    const TraceWriter::Track track = row->track;
    // Perfetto follows arrows in the order of time, and a job may start before one that it needs.
    trace_.begin(track, job.start, job.name, "job", {}, job.leaving);
    trace_.end(track, job.end, job.arriving);
  }
  jobs_.erase(jobs_.begin(), jobs_.begin() + static_cast<std::ptrdiff_t>(count));
}

}  // namespace gatord::report
