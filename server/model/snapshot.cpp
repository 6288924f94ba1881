#include "gatord/mock/snapshot.hpp"

#include <algorithm>
#include <array>
#include <ostream>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/model/labels.hpp"
#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::mock {

using support::counted;
using support::printable;

std::string Series::label() const { return qualifier.empty() ? name : fmt::format("{} ({})", name, qualifier); }

Series::Scaled Series::scaled() const {
  if (const auto& raw = signed_values) {
    const auto scale = [&](std::int64_t value) { return static_cast<long double>(value) / raw->modifier; };
    return {scale(raw->sum), scale(raw->min), scale(raw->max), scale(raw->first), scale(raw->last), raw->saturated};
  }
  const auto scale = [this](std::uint32_t value) -> long double { return value * multiplier; };
  // A negative multiplier makes the raw maximum the minimum.
  return {static_cast<long double>(raw_sum) * multiplier, scale(multiplier > 0 ? raw_min : raw_max),
          scale(multiplier > 0 ? raw_max : raw_min),
          // It is subtracted from the total of a delta, and from the last value of any other.
          counter_class == protocol::CounterClass::delta ? static_cast<long double>(raw_first) * multiplier
                                                         : scale(raw_first),
          scale(raw_last), raw_sum == UINT64_MAX};
}

std::string Layer::backends_text() const { return fmt::to_string(fmt::join(backends, "+")); }

std::string_view name_of(Gap::Figures figures) {
  constexpr std::array names{"counters",           "counter totals", "inferences", "inference times", "layers",
                             "the list of layers", "spans",          "jobs",       "markers"};
  return names.at(static_cast<std::size_t>(figures));
}

std::string Gap::subject() const {
  if (!counter.empty()) return fmt::format("the counter \"{}\"", counter);
  return fmt::format("{}{}{}", name_of(figures), category.empty() ? "" : " in ", category);
}

std::string Finding::message() const {
  return fmt::format("{}: {} at byte {}: saw {}, allowed {}", info().summary, problem.field, problem.offset,
                     problem.seen, problem.allowed);
}

std::string_view name_of(State state) {
  constexpr std::array names{"passed", "failed", "pending"};
  return names.at(static_cast<std::size_t>(state));
}

const Series* Agent::find_series(std::string_view name, std::uint32_t core) const {
  const Series* found = nullptr;
  for (const Series& one : series) {
    if (one.core == core && (one.name == name || one.label() == name) &&
        (found == nullptr || (found->replaced && !one.replaced)))
      found = &one;
  }
  return found;
}

const Timing* Agent::find_layer(std::string_view name) const {
  for (const auto* layers : {&timeline.layers_by_name, &timeline.unnamed_layers}) {
    if (const auto found = std::ranges::find(*layers, name, &NamedTiming::name); found != layers->end())
      return &found->timing;
  }
  return nullptr;
}

const Finding* Agent::find_finding(std::string_view code) const {
  const auto found =
      std::ranges::find_if(findings, [&](const Finding& finding) { return finding.info().name == code; });
  return found == findings.end() ? nullptr : &*found;
}

const Gap* Agent::find_gap(Gap::Figures figures, std::string_view category, std::string_view counter) const {
  const auto found = std::ranges::find_if(gaps, [&](const Gap& gap) {
    return gap.figures == figures && (gap.category.empty() || gap.category == category) &&
           (gap.counter.empty() || gap.counter == counter);
  });
  return found == gaps.end() ? nullptr : &*found;
}

std::uint64_t Agent::count_finding(std::string_view code) const {
  const protocol::CodeInfo* info = protocol::find_code(code);
  if (info == nullptr) {
    std::vector<std::string> codes;
    for (const protocol::CodeInfo& known : protocol::all_codes()) codes.emplace_back(known.name);
    throw std::invalid_argument(
        fmt::format("no finding has the code \"{}\"{}", code, support::suggestion(code, codes)));
  }
  for (const auto& [counted_code, count] : finding_counts) {
    if (counted_code == info->code) return count;
  }
  return find_finding(code) != nullptr ? find_finding(code)->count : 0;
}

std::string Choice::text() const {
  std::vector<std::string> parts;
  if (agent) parts.push_back(fmt::format("with id {}", *agent));
  if (since) parts.push_back(*since == 0 ? "since the start" : fmt::format("since agent {}", *since));
  if (!pids.empty()) parts.push_back(fmt::format("with pid {}", fmt::join(pids, " or ")));
  if (process) parts.push_back("of the process " + protocol::excerpt(*process));
  if (!where.empty()) parts.push_back("with " + model::labels_text(where));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::size_t Snapshot::connected() const {
  return static_cast<std::size_t>(std::ranges::count(agents, true, &Agent::connected));
}

std::shared_ptr<const Agent> Snapshot::find(AgentId id) const {
  const auto found = std::ranges::lower_bound(agents, id, {}, &Agent::id);
  return found != agents.end() && (*found)->id == id ? *found : nullptr;
}

const Agent& Snapshot::agent(AgentId id) const {
  if (const auto found = find(id)) return *found;
  throw std::out_of_range(
      fmt::format("there is no agent {}; the server knows {}", id, counted(agents.size(), "agent")));
}

std::ostream& operator<<(std::ostream& out, const Agent& agent) {
  out << fmt::format("agent {} ({}, {}): {}, {}, {}", agent.id, printable(agent.metadata.process_name),
                     agent.connected ? "connected" : "left", agent.has_directory ? "a directory" : "no directory",
                     counted(agent.capture_count, "capture"), counted(agent.timeline.inferences.count, "inference"));
  if (!agent.labels.empty()) out << "\n  " << printable(model::labels_text(agent.labels));
  constexpr std::size_t most_series = 12;
  for (const Series& series : std::span(agent.series).first(std::min(agent.series.size(), most_series))) {
    out << fmt::format("\n  counter \"{}\"{}: total {} in {}", printable(series.label()),
                       series.per_core ? fmt::format(" core {}", series.core) : "",
                       support::format_number(series.total()), counted(series.samples, "sample"));
  }
  if (agent.series.size() > most_series) out << "\n  and " << agent.series.size() - most_series << " more";
  for (const Finding& finding : agent.findings) {
    out << fmt::format("\n  {} {}: {}", name_of(finding.info().severity), finding.info().name,
                       printable(finding.message()));
  }
  for (const Expectation& expectation : agent.expectations) {
    if (expectation.passed) continue;
    out << printable(fmt::format("\n  line {} failed: {}: ", expectation.line, expectation.text), "\n")
        << printable(expectation.seen);
  }
  for (const Reason& reason : agent.verdict.reasons) {
    if (reason.code != Reason::expectation) out << "\n  " << printable(reason.message);
  }
  return out;
}

std::ostream& operator<<(std::ostream& out, const Snapshot& snapshot) {
  constexpr std::size_t most_agents = 8;
  out << fmt::format("{} connected, {} left", counted(snapshot.connected(), "agent"), snapshot.left());
  for (const auto& agent : std::span(snapshot.agents).last(std::min(snapshot.agents.size(), most_agents)))
    out << '\n' << *agent;
  for (const Rejection& rejection : snapshot.recent_rejections) {
    out << '\n' << printable(fmt::format("rejected {}: {}", rejection.peer, rejection.reason));
  }
  for (const Reason& reason : snapshot.verdict.reasons) {
    if (!snapshot.find(reason.agent)) out << '\n' << reason;
  }
  return out;
}

std::ostream& operator<<(std::ostream& out, const Reason& reason) {
  if (reason.agent != 0) out << "agent " << reason.agent << ": ";
  return out << printable(reason.message);
}

std::ostream& operator<<(std::ostream& out, const Outcome& outcome) {
  return out << (outcome.passed ? "passed" : "failed") << (outcome.explanation.empty() ? "" : ": ")
             << outcome.explanation;
}

}  // namespace gatord::mock
