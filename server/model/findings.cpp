#include "server/model/findings.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace gatord::model {

using mock::Finding;
using protocol::Problem;
using protocol::Severity;

Findings::CodeTotal* Findings::find_total(protocol::Code code) {
  const auto found = std::ranges::find(by_code_, code, [](const CodeTotal& total) { return total.first.problem.code; });
  return found == by_code_.end() ? nullptr : &*found;
}

bool Findings::has(protocol::Code code) const {
  return std::ranges::any_of(by_code_, [code](const CodeTotal& total) { return total.first.problem.code == code; });
}

void Findings::mark_as_loss(protocol::Code code) {
  if (CodeTotal* total = find_total(code)) total->is_fault = true;
}

void Findings::add_at(std::uint64_t offset, const Problem& problem, std::uint64_t count) {
  constexpr std::size_t most_echoed = 16;
  const Severity severity = info_of(problem.code).severity;
  by_severity_.at(static_cast<std::size_t>(severity)) += count;
  if (CodeTotal* total = find_total(problem.code))
    total->first.count += count;
  else
    by_code_.push_back({{problem, offset, count}, severity == Severity::error});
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
    serials_.erase(serials_.begin() + (mildest - list_.begin()));
    list_.erase(mildest);
  }
  list_.push_back({problem, offset, count});
  serials_.push_back(++listed_);
}

std::span<const Finding> Findings::listed_after(std::uint64_t earlier) const {
  return std::span(list_).subspan(
      static_cast<std::size_t>(std::ranges::upper_bound(serials_, earlier) - serials_.begin()));
}

void add_gap(std::vector<mock::Gap>& gaps, mock::Gap gap) {
  const auto known = std::ranges::find_if(gaps, [&](const mock::Gap& other) {
    if (other.figures != gap.figures || other.items.empty() != gap.items.empty()) return false;
    return gap.items.empty() || other.reason == gap.reason;
  });
  if (known == gaps.end())
    gaps.push_back(std::move(gap));
  else
    known->items.merge(gap.items);
}

void Findings::add_loss(const Problem& problem, std::initializer_list<Figures> lost, std::uint64_t count) {
  add_earlier(problem, count);
  mark_as_loss(problem.code);
  const protocol::CodeInfo& info = info_of(problem.code);
  for (const Figures figures : lost) add_gap({figures, fmt::format("{} ({})", info.summary, info.name)});
}

void Findings::add_timeline_limit(std::string table, std::string seen, std::string allowed,
                                  std::initializer_list<Figures> lost) {
  add_loss({protocol::Code::timeline_limit, packet_offset(), std::move(table), std::move(seen), std::move(allowed)},
           lost);
}

void Findings::add_timeline_limit(std::string table, std::size_t limit, std::initializer_list<Figures> lost) {
  add_timeline_limit(std::move(table), "one more", "at most " + std::to_string(limit), lost);
}

void Findings::add(const std::vector<Problem>& problems) {
  for (const Problem& problem : problems) add(problem);
}

void Findings::describe(mock::Agent& agent) const {
  agent.findings = list_;
  std::ranges::stable_sort(agent.findings, {}, [](const Finding& finding) { return finding.info().severity; });
  for (const auto& [first, is_fault] : by_code_) {
    agent.finding_counts.emplace_back(first.problem.code, first.count);
    if (is_fault) agent.faults.push_back(first);
  }
  agent.gaps = gaps_;
  agent.findings_dropped = dropped_;
  agent.errors = by_severity_[static_cast<std::size_t>(Severity::error)];
  agent.warnings = by_severity_[static_cast<std::size_t>(Severity::warning)];
}

}  // namespace gatord::model
