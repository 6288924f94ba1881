// Snapshots in the messages of failed tests.

#include <algorithm>
#include <ostream>
#include <span>

#include <fmt/format.h>

#include "gatord/mock/snapshot.hpp"
#include "server/model/labels.hpp"
#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::mock {

using support::counted;
using support::printable;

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

std::ostream& operator<<(std::ostream& out, const Outcome& outcome) {
  return out << (outcome.passed ? "passed" : "failed") << (outcome.explanation.empty() ? "" : ": ")
             << outcome.explanation;
}

}  // namespace gatord::mock
