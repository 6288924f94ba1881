#include <algorithm>
#include <array>
#include <set>
#include <sstream>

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

bool has_reason(const mock::Snapshot& snapshot, std::string_view code) {
  return std::ranges::count(snapshot.verdict.reasons, code, &mock::Reason::code) > 0;
}

/// Those that neither the last line nor the lines above give.
std::string reasons_text(const mock::Snapshot& snapshot, const Terminal& terminal, FailedLines lines) {
  constexpr std::size_t most_shown = 20;
  using mock::Reason;
  std::string out;
  std::size_t count = 0;
  for (const Reason& reason : snapshot.verdict.reasons) {
    const bool is_shown_line = reason.code == Reason::expectation &&
                               (reason.agent == 0 ? snapshot.failed_agents_dropped == 0
                                                  : lines == FailedLines::shown_before && snapshot.find(reason.agent));
    if (is_shown_line || reason.code == Reason::run_failed || reason.code == Reason::no_agent ||
        (reason.code == Reason::missing_agent && reason.state == mock::State::failed))
      continue;
    ++count;
    if (count <= most_shown) out += terminal.paragraph((std::ostringstream() << reason).str(), 2);
  }
  if (count > most_shown) out += terminal.paragraph("and more", 2);
  return out.empty() ? "" : terminal.title("Reasons") + out;
}

std::string expectations_fact(const mock::Snapshot& snapshot) {
  std::uint64_t all = 0;
  std::uint64_t failed = 0;
  const auto add = [&](const std::vector<mock::Expectation>& results) {
    all += results.size();
    failed += static_cast<std::uint64_t>(std::ranges::count(results, false, &mock::Expectation::passed));
  };
  for (const auto& agent : snapshot.agents) add(agent->expectations);
  if (snapshot.left() + snapshot.connected() + snapshot.agent_counts.size() > 0) add(snapshot.unjudged);
  add(snapshot.agent_counts);
  if (failed > 0) return fmt::format("{} of {} failed", failed, counted(all, "expectation"));
  return all > 0 ? counted(all, "expectation") + " met" : "";
}

/// What follows PASSED or FAILED.
std::vector<std::string> facts_of(const mock::Snapshot& snapshot) {
  std::uint64_t errors = 0;
  std::uint64_t warnings = 0;
  std::uint64_t refused = 0;
  std::set<std::string> allowed;
  for (const auto& agent : snapshot.agents) {
    errors += agent->errors;
    warnings += agent->warnings;
    if (!agent->gatord.accepts) ++refused;
    allowed.insert(agent->allowed.begin(), agent->allowed.end());
  }
  if (std::ranges::any_of(snapshot.recent_rejections, &mock::Rejection::is_allowed))
    allowed.insert(mock::Reason::lost_agent);
  std::vector<std::string> facts;
  for (const mock::Reason& reason : snapshot.verdict.reasons) {
    if (reason.code == mock::Reason::run_failed) facts.push_back(reason.message);
  }
  const std::uint64_t agents = snapshot.agents.size() + snapshot.agents_dropped;
  facts.push_back(agents == 0 ? "no agent connected" : counted(agents, "agent"));
  if (snapshot.connected() > 0) facts.push_back(fmt::format("{} still connected", snapshot.connected()));
  if (std::string fact = expectations_fact(snapshot); !fact.empty()) facts.push_back(std::move(fact));
  if (snapshot.agents_lost > 0) facts.push_back(counted(snapshot.agents_lost, "agent") + " lost");
  if (errors > 0) facts.push_back(counted(errors, "error"));
  if (warnings > 0) facts.push_back(counted(warnings, "warning"));
  if (refused > 0) facts.push_back("gatord would DROP " + counted(refused, "agent"));
  if (snapshot.agents_dropped > 0 && has_reason(snapshot, mock::Reason::dropped_agent)) {
    facts.push_back(counted(snapshot.agents_dropped, "agent") +
                    " can no longer be checked (--keep-agents, --keep-memory, reset)");
  } else if (snapshot.agents_dropped > 0) {
    facts.push_back(fmt::format("{} dropped from the report (--keep-agents, --keep-memory), of which {} failed",
                                snapshot.agents_dropped, snapshot.failed_agents_dropped));
  }
  if (!allowed.empty()) facts.push_back(fmt::format("allowed: {}", fmt::join(allowed, " ")));
  return facts;
}

}  // namespace

std::string findings_text(const mock::Agent& agent, const Terminal& terminal) {
  std::string out;
  for (const std::string& remark : model::remarks_on(agent))
    out += (out.empty() ? "\n" : "") + terminal.paragraph(remark);
  out += terminal.title(agent.findings.empty() ? "Findings: none" : "Findings");
  for (const mock::Finding& finding : agent.findings) {
    const protocol::CodeInfo& info = finding.info();
    const Ink ink = info.severity == Severity::error     ? Ink::red
                    : info.severity == Severity::warning ? Ink::yellow
                                                         : Ink::dim;
    out += terminal.paragraph(
        fmt::format("{} {}, {}at byte {}{}", name_of(info.severity), info.name,
                    agent.speaks == mock::Protocol::profiler ? "" : "in the packet ", finding.packet_offset,
                    finding.count > 1 ? fmt::format(" ({} times in all)", finding.count) : ""),
        2, ink);
    out += terminal.paragraph(finding.message(), 4) + terminal.paragraph(info.advice, 4, Ink::dim);
  }
  for (const mock::Gap& gap : agent.gaps)
    out += terminal.paragraph(fmt::format("Do not trust {}: {}", gap.subject(), gap.reason), 2, Ink::yellow);
  if (agent.findings_dropped > 0)
    out += terminal.paragraph(fmt::format("and {} more, past the limit (--max-findings)", agent.findings_dropped), 2);
  // A capture lacks the packets by which gatord decides.
  const bool is_judged = agent.speaks == mock::Protocol::pipe && agent.captured == mock::Captured::no;
  return is_judged ? out + gatord_text(agent.gatord, terminal) : out;
}

std::string expectations_text(const std::vector<mock::Expectation>& expectations, const Terminal& terminal,
                              std::string_view title) {
  std::string out = expectations.empty() ? "" : terminal.title(title);
  for (const mock::Expectation& result : expectations) {
    out += terminal.paragraph(fmt::format("{} line {}: {}", result.passed ? "ok  " : "FAIL", result.line, result.text),
                              2, result.passed ? Ink::green : Ink::red);
    if (!result.passed)
      out += terminal.paragraph("expected: " + result.expected, 7) + terminal.paragraph("seen:     " + result.seen, 7);
  }
  return out;
}

std::string open_lines_text(const mock::Agent& agent, const Terminal& terminal) {
  const auto list = [&](const char* title, const std::vector<mock::UnreachedLine>& lines) {
    std::string out = lines.empty() ? "" : terminal.title(title);
    for (const mock::UnreachedLine& line : lines)
      out += terminal.paragraph(fmt::format("line {}: {}", line.line, line.text), 2);
    return out;
  };
  return list(agent.connected ? "Lines that are still to be judged"
                              : "Lines that fail, unless only agents of another protocol have their subject",
              agent.pending) +
         list("Lines that were never reached", agent.unreached);
}

std::string checked_text(const mock::Snapshot& judged, const Terminal& terminal) {
  std::string text;
  for (const auto& agent : judged.agents) {
    text += (text.empty() ? "" : "\n") + heading_text(*agent, terminal);
    if (agent->connected)
      text += terminal.paragraph("It is still connected, and is judged on what has come so far.", 2, Ink::yellow);
    text += findings_text(*agent, terminal) + expectations_text(agent->expectations, terminal);
  }
  return text + verdict_text(judged, terminal, FailedLines::shown_before);
}

std::string verdict_text(const mock::Snapshot& snapshot, const Terminal& terminal, FailedLines lines,
                         const model::Remarks& remarks) {
  std::vector<mock::Expectation> of_run = snapshot.unjudged;
  of_run.insert(of_run.end(), snapshot.agent_counts.begin(), snapshot.agent_counts.end());
  std::ranges::stable_sort(of_run, {}, &mock::Expectation::line);
  std::string out;
  if (const auto& memory = snapshot.program_memory) {
    const std::string bound = memory->is_lower_bound ? "at least " : "";
    out += terminal.title("Program memory: " + bound + support::format_size(memory->bytes) + " at its peak");
  }
  out += expectations_text(of_run, terminal, "Expectations on the whole run");
  if (snapshot.rejected > 0) out += terminal.title("Rejected: " + counted(snapshot.rejected, "peer"));
  for (const mock::Rejection& rejection : snapshot.recent_rejections)
    out += terminal.paragraph(rejection.peer + ": " + rejection.reason, 2);
  if (remarks.preload && remarks.preload->runtimes > 0) out += preload_text(*remarks.preload, snapshot, terminal);
  out += reasons_text(snapshot, terminal, lines);

  std::string advice;
  for (const std::string& paragraph : remarks.advice) advice += terminal.paragraph(paragraph);
  constexpr std::array<std::pair<const char*, Ink>, 3> looks{
      {{"PASSED", Ink::green}, {"FAILED", Ink::red}, {"PENDING", Ink::yellow}}};
  const auto [word, ink] = looks.at(static_cast<std::size_t>(snapshot.verdict.state));
  const std::string verdict =
      '\n' + terminal.paragraph(fmt::format("{}: {}", word, fmt::join(facts_of(snapshot), ", ")), 0, ink);
  return snapshot.passed() ? out + advice + verdict : out + verdict + advice;
}

}  // namespace gatord::report
