#include "gatord/mock/snapshot.hpp"

#include <algorithm>
#include <ostream>
#include <stdexcept>

#include <fmt/format.h>

#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::mock {

using support::counted;
using support::printable;

std::string Finding::message() const {
  return fmt::format("{}: {} at byte {}: saw {}, allowed {}", info().summary, problem.field, problem.offset,
                     problem.seen, problem.allowed);
}

bool Agent::passed() const { return errors == 0 && std::ranges::all_of(expectations, &Expectation::passed); }

const Series* Agent::find_series(std::string_view name, std::uint32_t core) const {
  const auto found =
      std::ranges::find_if(series, [&](const Series& one) { return one.name == name && one.core == core; });
  return found == series.end() ? nullptr : &*found;
}

const Timing* Agent::find_layer(std::string_view name) const {
  const auto found = std::ranges::find(timeline.layers_by_name, name, &NamedTiming::name);
  return found == timeline.layers_by_name.end() ? nullptr : &found->timing;
}

const Finding* Agent::find_finding(std::string_view code) const {
  const auto found =
      std::ranges::find_if(findings, [&](const Finding& finding) { return finding.info().name == code; });
  return found == findings.end() ? nullptr : &*found;
}

bool Snapshot::passed() const {
  return agents.size() + agents_dropped > 0 && failed_agents_dropped == 0 &&
         std::ranges::all_of(agents, &Agent::passed);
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
  constexpr std::size_t most_series = 12;
  for (const Series& series : std::span(agent.series).first(std::min(agent.series.size(), most_series))) {
    out << fmt::format("\n  counter \"{}\"{}: total {} in {}", printable(series.name),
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
  return out;
}

}  // namespace gatord::mock
