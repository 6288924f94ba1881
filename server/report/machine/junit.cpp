#include "server/report/machine/junit.hpp"

#include <fmt/format.h>

#include "support/text/junit_suite.hpp"
#include "support/text/text.hpp"

namespace gatord::report {
namespace {

void add_expectation(support::JunitSuite& suite, std::string_view group, const mock::Expectation& result) {
  suite.add(group, fmt::format("line {}: {}", result.line, result.text),
            result.passed ? "" : fmt::format("expected {}, saw {}", result.expected, result.seen));
}

}  // namespace

std::string junit_xml(const mock::Snapshot& snapshot, const RunFacts& facts) {
  support::JunitSuite suite;
  for (const auto& agent : snapshot.agents) {
    // Viewers split a class name at its dots.
    std::string process = agent->metadata.process_name;
    std::ranges::replace(process, '.', '_');
    const std::string group = fmt::format("gatord-mock.agent {} ({})", agent->id, process);
    for (const mock::Expectation& result : agent->expectations) add_expectation(suite, group, result);
    std::string errors;
    for (const mock::Finding& finding : agent->findings) {
      if (finding.info().severity == protocol::Severity::error)
        errors += fmt::format("{}: {}. ", finding.info().name, finding.message());
    }
    if (!errors.empty() || agent->expectations.empty()) suite.add(group, "the stream has no errors", errors);
  }
  for (const mock::Expectation& result : snapshot.unjudged) add_expectation(suite, "gatord-mock", result);
  if (snapshot.agents.empty() && snapshot.agents_dropped == 0 && snapshot.unjudged.empty())
    suite.add("gatord-mock", "an agent connects", "no agent connected");
  if (snapshot.failed_agents_dropped > 0) {
    suite.add("gatord-mock", "agents that were dropped from the report",
              fmt::format("{} {}", snapshot.failed_agents_dropped,
                          facts.needs_dropped_agents ? "could not be checked" : "failed"));
  }
  if (snapshot.agents_lost > 0)
    suite.add("gatord-mock", "every agent is heard", support::counted(snapshot.agents_lost, "agent") + " lost");
  if (snapshot.failed_recordings > 0)
    suite.add("gatord-mock", "every recording is written", fmt::format("{} failed", snapshot.failed_recordings));
  if (facts.failure) suite.add("gatord-mock", "the program succeeds", *facts.failure);
  return suite.xml();
}

}  // namespace gatord::report
