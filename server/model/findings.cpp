#include "server/model/findings.hpp"

#include <algorithm>
#include <utility>

namespace gatord::model {

using mock::Finding;
using protocol::Problem;
using protocol::Severity;

void Findings::add(const Problem& problem, std::uint64_t count) {
  constexpr std::size_t most_echoed = 16;
  const Severity severity = info_of(problem.code).severity;
  by_severity_.at(static_cast<std::size_t>(severity)) += count;
  if (echo_ != nullptr && echo_->size() < most_echoed) echo_->push_back(problem);

  const auto same = std::ranges::find_if(list_, [&](const Finding& finding) {
    return finding.problem.code == problem.code && finding.problem.field == problem.field;
  });
  if (same != list_.end()) {
    same->count += count;
    return;
  }
  if (list_.size() >= limit_) {
    // A full list must still show why the verdict is what it is.
    const auto mildest =
        std::ranges::max_element(list_, {}, [](const Finding& finding) { return finding.info().severity; });
    const bool replaces = mildest != list_.end() && mildest->info().severity > severity;
    dropped_ += replaces ? mildest->count : count;
    if (!replaces) return;
    list_.erase(mildest);
  }
  list_.push_back({problem, packet_offset_, count});
}

void Findings::add(const std::vector<Problem>& problems) {
  for (const Problem& problem : problems) add(problem);
}

void Findings::add_earlier(const Problem& problem, std::uint64_t count) {
  const std::uint64_t current = std::exchange(packet_offset_, problem.offset);
  add(problem, count);
  packet_offset_ = current;
}

void Findings::describe(mock::Agent& agent) const {
  agent.findings = list_;
  std::ranges::stable_sort(agent.findings, {}, [](const Finding& finding) { return finding.info().severity; });
  agent.findings_dropped = dropped_;
  agent.errors = by_severity_[static_cast<std::size_t>(Severity::error)];
  agent.warnings = by_severity_[static_cast<std::size_t>(Severity::warning)];
}

}  // namespace gatord::model
