#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/report/text/text.hpp"
#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::report {

using protocol::Severity;
using support::counted;
using support::Ink;

namespace {

std::string preload_text(const PreloadFigures& figures, const Terminal& terminal) {
  if (figures.waits == 0) return terminal.title("Preload: the application never waited for a send buffer");
  return terminal.title(fmt::format("Preload: the application waited {} for send buffers",
                                    support::format_ns(figures.waited_ns))) +
         terminal.paragraph(
             fmt::format("{}, the longest {}. A wait can fall inside the time of a layer or an inference.",
                         counted(figures.waits, "wait"), support::format_ns(figures.longest_wait_ns)),
             2);
}

std::string gatord_text(const mock::GatordVerdict& verdict, const Terminal& terminal) {
  std::string out =
      '\n' + (!verdict.accepts ? terminal.paragraph(fmt::format("gatord would DROP this agent, at byte {}: {}",
                                                                verdict.offset, verdict.reason),
                                                    0, Ink::red)
              : verdict.losses.empty()
                  ? terminal.paragraph("gatord would accept this agent", 0, Ink::bold)
                  : terminal.paragraph("gatord would accept this agent, but LOSE data", 0, Ink::yellow));
  for (const auto& [code, message] : verdict.losses) out += terminal.paragraph(fmt::format("{}: {}", code, message), 2);
  return out;
}

/// Next to the verdict, where nobody can scroll past it.
std::string gatord_warning(const mock::Snapshot& snapshot, const Terminal& terminal) {
  std::uint64_t dropped = snapshot.gatord_refusals_dropped;
  for (const auto& agent : snapshot.agents) dropped += agent->gatord.accepts ? 0 : 1;
  if (dropped == 0) return {};
  return terminal.paragraph(
      fmt::format("gatord would DROP {}; \"EXPECT gatord accepts\" makes that a failure", counted(dropped, "agent")), 0,
      Ink::red);
}

}  // namespace

std::string findings_text(const mock::Agent& agent, const Terminal& terminal) {
  std::string out = terminal.title(agent.findings.empty() ? "Findings: none" : "Findings");
  for (const mock::Finding& finding : agent.findings) {
    const protocol::CodeInfo& info = finding.info();
    const Ink ink = info.severity == Severity::error     ? Ink::red
                    : info.severity == Severity::warning ? Ink::yellow
                                                         : Ink::dim;
    out += terminal.paragraph(
        fmt::format("{} {}, in the packet at byte {}{}", name_of(info.severity), info.name, finding.packet_offset,
                    finding.count > 1 ? fmt::format(" ({} times in all)", finding.count) : ""),
        2, ink);
    out += terminal.paragraph(finding.message(), 4) + terminal.paragraph(info.advice, 4, Ink::dim);
  }
  for (const mock::Gap& gap : agent.gaps)
    out += terminal.paragraph(fmt::format("Do not trust {}: {}", gap.subject(), gap.reason), 2, Ink::yellow);
  if (const auto& layers = agent.timeline.incomplete_layers; !layers.empty()) {
    const std::string others = layers.size() > 1 ? fmt::format(" and {} more", layers.size() - 1) : "";
    out += terminal.paragraph(fmt::format("Do not trust the layer {}{}: {}", protocol::excerpt(layers.begin()->first),
                                          others, layers.begin()->second),
                              2, Ink::yellow);
  }
  if (agent.findings_dropped > 0)
    out += terminal.paragraph(fmt::format("and {} more, past the limit (--max-findings)", agent.findings_dropped), 2);
  return agent.speaks == mock::Protocol::pipe ? out + gatord_text(agent.gatord, terminal) : out;
}

std::string expectations_text(const std::vector<mock::Expectation>& expectations, const Terminal& terminal) {
  std::string out = expectations.empty() ? "" : terminal.title("Expectations");
  for (const mock::Expectation& result : expectations) {
    if (result.may_be_for_other_protocol) {
      out += terminal.paragraph(fmt::format("?    line {}: {}", result.line, result.text), 2, Ink::yellow) +
             terminal.paragraph(result.seen + "; this fails unless only agents of the other protocol have it", 7);
      continue;
    }
    out += terminal.paragraph(fmt::format("{} line {}: {}", result.passed ? "ok  " : "FAIL", result.line, result.text),
                              2, result.passed ? Ink::green : Ink::red);
    if (!result.passed)
      out += terminal.paragraph("expected: " + result.expected, 7) + terminal.paragraph("seen:     " + result.seen, 7);
  }
  return out;
}

std::string unreached_text(const mock::Agent& agent, const Terminal& terminal) {
  std::string out = agent.unreached.empty() ? "" : terminal.title("Lines that were never reached");
  for (const mock::UnreachedLine& line : agent.unreached)
    out += terminal.paragraph(fmt::format("line {}: {}", line.line, line.text), 2);
  return out;
}

std::string checked_text(const mock::Snapshot& judged, const Terminal& terminal) {
  std::string text;
  for (const auto& agent : judged.agents) {
    text += (text.empty() ? "" : "\n") + heading_text(*agent, terminal);
    if (agent->connected)
      text += terminal.paragraph("It is still connected, and is judged on what has come so far.", 2, Ink::yellow);
    text += findings_text(*agent, terminal) + expectations_text(agent->expectations, terminal);
  }
  return text + verdict_text(judged, terminal, {.needs_dropped_agents = true});
}

std::string verdict_text(const mock::Snapshot& snapshot, const Terminal& terminal, const RunFacts& run) {
  std::uint64_t errors = 0;
  std::uint64_t warnings = 0;
  std::uint64_t expectations = 0;
  std::uint64_t failures = 0;
  for (const auto& agent : snapshot.agents) {
    errors += agent->errors;
    warnings += agent->warnings;
    expectations += agent->expectations.size();
    failures += static_cast<std::uint64_t>(std::ranges::count(agent->expectations, false, &mock::Expectation::passed));
  }
  const std::uint64_t agents = snapshot.agents.size() + snapshot.agents_dropped;
  std::vector<std::string> facts;
  if (run.failure) facts.push_back(*run.failure);
  facts.push_back(agents == 0 ? "no agent connected" : counted(agents, "agent"));
  if (snapshot.connected() > 0) facts.push_back(fmt::format("{} still connected", snapshot.connected()));
  if (agents > 0) failures += snapshot.unjudged.size();
  if (agents > 0) expectations += snapshot.unjudged.size();
  if (failures > 0)
    facts.push_back(fmt::format("{} of {} failed", failures, counted(expectations, "expectation")));
  else if (expectations > 0)
    facts.push_back(counted(expectations, "expectation") + " met");
  if (snapshot.agents_lost > 0) facts.push_back(counted(snapshot.agents_lost, "agent") + " lost");
  if (errors > 0) facts.push_back(counted(errors, "error"));
  if (warnings > 0) facts.push_back(counted(warnings, "warning"));
  if (run.preload && run.preload->runtimes == 0 && !run.failure) facts.emplace_back("--preload never took effect");
  if (snapshot.agents_dropped > 0 && run.needs_dropped_agents) {
    facts.push_back(counted(snapshot.agents_dropped, "agent") +
                    " can no longer be checked (--keep-agents, --keep-memory, reset)");
  } else if (snapshot.agents_dropped > 0) {
    facts.push_back(fmt::format("{} dropped from the report (--keep-agents, --keep-memory), of which {} failed",
                                snapshot.agents_dropped, snapshot.failed_agents_dropped));
  }

  std::string out = expectations_text(snapshot.unjudged, terminal);
  if (snapshot.rejected > 0) out += terminal.title("Rejected: " + counted(snapshot.rejected, "peer"));
  for (const mock::Rejection& rejection : snapshot.recent_rejections)
    out += terminal.paragraph(rejection.peer + ": " + rejection.reason, 2);
  const bool passed = snapshot.passed() && !run.failure;
  if (run.preload && run.preload->runtimes > 0) out += preload_text(*run.preload, terminal);
  std::string advice;
  for (const std::string& paragraph : run.advice) advice += terminal.paragraph(paragraph);
  const std::string verdict =
      '\n' + (passed ? gatord_warning(snapshot, terminal) : "") +
      terminal.paragraph(fmt::format("{}: {}", passed ? "PASSED" : "FAILED", fmt::join(facts, ", ")), 0,
                         passed ? Ink::green : Ink::red);
  return passed ? out + advice + verdict : out + verdict + advice;
}

}  // namespace gatord::report
