#include "server/compare/diff.hpp"

#include <unistd.h>

#include <fmt/format.h>

#include "gatord/mock/mock_server.hpp"
#include "server/cli/commands.hpp"
#include "server/daemon/settings_reader.hpp"
#include "support/files/file.hpp"
#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::cli {
namespace {

struct DiffOptions {
  std::string base;
  std::string fresh;
  double tolerance = 0;
  std::optional<double> time_tolerance;
  mock::Limits limits;
};

double percent_option(std::string_view text) {
  return support::number_option(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)));
}

int diff(const DiffOptions& options) {
  const mock::Agent base = mock::read_recording(options.base, options.limits);
  const mock::Agent fresh = mock::read_recording(options.fresh, options.limits);
  const auto terminal = support::Terminal::of(STDOUT_FILENO);
  const compare::Tolerances tolerances{options.tolerance, options.time_tolerance.value_or(options.tolerance)};
  compare::Difference difference = compare::diff(base, fresh, tolerances, terminal);
  for (const mock::Agent* agent : {&base, &fresh}) {
    if (agent->errors > 0 || (!agent->gaps.empty() && difference.past_tolerance > 0))
      difference.text += terminal.title(agent->source + (agent->errors > 0 ? " has errors" : " has gaps")) +
                         report::findings_text(*agent, terminal);
  }
  const bool passed = difference.directory_changes + difference.past_tolerance + base.errors + fresh.errors == 0;
  const std::string verdict = fmt::format(
      "{}: {} to the directory, {} past the tolerance ({}% for counts, {}% for times){}", passed ? "PASSED" : "FAILED",
      support::counted(difference.directory_changes, "change"), support::counted(difference.past_tolerance, "figure"),
      tolerances.counters, tolerances.times, base.errors + fresh.errors > 0 ? ", errors in a recording" : "");
  support::print(difference.text + '\n' +
                 terminal.paragraph(verdict, 0, passed ? support::Ink::green : support::Ink::red));
  return passed ? support::exit_passed : support::exit_failed;
}

}  // namespace

Subcommand diff_command() {
  using support::Option;
  const auto o = std::make_shared<DiffOptions>();
  std::vector<Option> options{
      {"base", takes::file, "The recording to compare with", support::store(o->base), Option::required},
      {"new", takes::file, "The recording to judge", support::store(o->fresh), Option::required},
      {"--tolerance", takes::text("PERCENT"), "How far a figure may move, either way (0)",
       [o](const std::string& text) { o->tolerance = percent_option(text); }},
      {"--time-tolerance", takes::text("PERCENT"), "Another tolerance for times",
       [o](const std::string& text) { o->time_tolerance = percent_option(text); }},
  };
  daemon::add_limit_options(options, o->limits);
  return {"diff", "Compare two recordings by name", std::move(options), [o] { return diff(*o); }};
}

}  // namespace gatord::cli
