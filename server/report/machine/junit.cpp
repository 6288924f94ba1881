#include "server/report/machine/junit.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "server/model/remarks.hpp"
#include "support/text/junit_suite.hpp"

namespace gatord::report {
namespace {

void add_expectation(support::JunitSuite& suite, std::string_view group, const mock::Expectation& result) {
  suite.add(group, fmt::format("line {}: {}", result.line, result.text),
            result.passed ? "" : fmt::format("expected {}, saw {}", result.expected, result.seen));
}

void add_agent(support::JunitSuite& suite, const mock::Agent& agent) {
  // Viewers split a class name at its dots.
  std::string process = agent.metadata.process_name;
  std::ranges::replace(process, '.', '_');
  const std::string group = fmt::format("gatord-mock.agent {} ({})", agent.id, process);
  for (const mock::Expectation& result : agent.expectations) add_expectation(suite, group, result);
  std::string faults;
  for (const mock::Reason& reason : agent.verdict.reasons) {
    if (reason.code != mock::Reason::expectation) faults += reason.message + ". ";
  }
  if (!faults.empty() || agent.expectations.empty()) suite.add(group, "the stream has no errors", faults);
  for (const std::string& remark : model::remarks_on(agent))
    suite.remark(fmt::format("agent {}: {}", agent.id, remark));
}

/// The name of the case for a reason that has no line and no agent in the file.
std::string_view case_of(const mock::Reason& reason) {
  using mock::Reason;
  if (reason.code == Reason::no_agent) return "an agent connects";
  if (reason.code == Reason::lost_agent) return "every agent is heard";
  if (reason.code == Reason::run_failed) return "the program succeeds";
  if (reason.code == Reason::failed_session) return "every session passes";
  return reason.state == mock::State::pending ? "everything is judged" : "agents that were dropped from the report";
}

}  // namespace

std::string junit_xml(const mock::Snapshot& snapshot) {
  using mock::Reason;
  support::JunitSuite suite;
  for (const auto& agent : snapshot.agents) add_agent(suite, *agent);
  for (const auto* results : {&snapshot.unjudged, &snapshot.agent_counts}) {
    for (const mock::Expectation& result : *results) add_expectation(suite, "gatord-mock", result);
  }
  for (const Reason& reason : snapshot.verdict.reasons) {
    const bool is_of_run = reason.code == Reason::missing_agent || reason.code == Reason::no_agent;
    const bool has_case = snapshot.find(reason.agent) || (is_of_run && !snapshot.unjudged.empty()) ||
                          (reason.code == Reason::expectation && snapshot.failed_agents_dropped == 0);
    if (has_case) continue;
    suite.add("gatord-mock", case_of(reason),
              reason.agent == 0 ? reason.message : fmt::format("agent {}: {}", reason.agent, reason.message));
  }
  return suite.xml();
}

}  // namespace gatord::report
