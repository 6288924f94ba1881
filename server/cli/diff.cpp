#include "server/compare/diff.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "server/cli/commands.hpp"
#include "server/compare/gate/output.hpp"
#include "server/daemon/settings_reader.hpp"
#include "server/recording/reading.hpp"
#include "server/verdict/records.hpp"
#include "support/error.hpp"
#include "support/files/file.hpp"
#include "support/files/output_file.hpp"
#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::cli {
namespace {

struct DiffOptions {
  std::string base;
  std::string fresh;
  std::optional<double> tolerance;
  std::optional<double> time_tolerance;
  std::optional<double> slower;
  std::optional<double> slower_overall;
  std::optional<std::uint32_t> warmup;
  bool strict = false;
  bool json = false;
  std::string junit;
  std::vector<std::string> allow;
  mock::Labels where;
  mock::Limits limits;
};

auto store_percent(std::optional<double>& target) {
  return [&target](std::string_view text) {
    if (text.ends_with('%')) text.remove_suffix(1);
    target = support::number_option(text);
  };
}

std::vector<compare::Run> read_runs(const std::string& path, const DiffOptions& options, std::uint32_t warmup) {
  std::vector<compare::Run> runs;
  recording::Reading reading({path}, options.where);
  const verdict::ScriptPointer script = parse_checks({}, {}, options.allow);
  while (reading.has_more()) {
    compare::Run& run = runs.emplace_back(compare::Run{{}, compare::InferenceTimes(warmup)});
    mock::Agent agent =
        reading.next_whole_file({{.limits = options.limits, .listener = options.slower ? &run.times : nullptr}});
    run.agent = *verdict::record_of(std::move(agent), script).agent;
  }
  // The two halves of a process connect in any order.
  std::ranges::stable_sort(runs, {}, [](const compare::Run& run) { return run.agent.speaks; });
  return runs;
}

int diff_for_slowdowns(const DiffOptions& options, double slower) {
  if (options.tolerance || options.time_tolerance) throw support::Error("--slower does not go with a tolerance");
  const compare::GateOptions gate{slower, options.slower_overall,
                                  options.warmup.value_or(compare::GateOptions().warmup), options.strict};
  std::optional<support::OutputFile> junit;
  if (!options.junit.empty()) junit.emplace(options.junit);
  const std::vector<compare::Run> base = read_runs(options.base, options, gate.warmup);
  const compare::GateResult result = compare::gate(base, read_runs(options.fresh, options, gate.warmup), gate);
  if (junit) junit->write_whole(gate_junit(result));
  if (options.json)
    write_gate_json(result, support::print);
  else
    support::print(gate_text(result, support::Terminal::of(STDOUT_FILENO)));
  return result.outcome() == compare::GateResult::Outcome::failed ? support::exit_failed : support::exit_passed;
}

int diff_within_tolerance(const DiffOptions& options) {
  if (options.slower_overall || options.warmup || options.strict || options.json || !options.junit.empty())
    throw support::Error("--slower-overall, --warmup, --strict, --json and --junit go with --slower");
  const std::vector<compare::Run> bases = read_runs(options.base, options, 0);
  const std::vector<compare::Run> news = read_runs(options.fresh, options, 0);
  if (bases.size() != news.size() && std::min(bases.size(), news.size()) != 1)
    throw support::Error(fmt::format("cannot pair {} recordings with {}; diff --slower takes any numbers of runs",
                                     bases.size(), news.size()));
  const auto terminal = support::Terminal::of(STDOUT_FILENO);
  const double tolerance = options.tolerance.value_or(0);
  const compare::Tolerances tolerances{tolerance, options.time_tolerance.value_or(tolerance)};
  const std::size_t pairs = std::max(bases.size(), news.size());
  compare::Difference all;
  std::uint64_t failed_runs = 0;
  for (std::size_t i = 0; i < pairs; ++i) {
    const mock::Agent& base = bases[i % bases.size()].agent;
    const mock::Agent& fresh = news[i % news.size()].agent;
    const compare::Difference difference = compare::diff(base, fresh, tolerances, terminal);
    all.text += (pairs > 1 ? terminal.title(base.source + " against " + fresh.source) : "") + difference.text;
    all.directory_changes += difference.directory_changes;
    all.past_tolerance += difference.past_tolerance;
    all.backend_changes += difference.backend_changes;
    for (const mock::Agent* agent : {&base, &fresh}) {
      if (!agent->passed()) ++failed_runs;
      if (!agent->passed() || (!agent->gaps.empty() && difference.past_tolerance > 0))
        all.text += terminal.title(agent->source + (agent->passed() ? " has gaps" : " is not a good run")) +
                    report::findings_text(*agent, terminal);
      for (const mock::Reason& reason : agent->verdict.reasons) all.text += terminal.paragraph(reason.message, 2);
    }
  }
  const bool passed = all.directory_changes + all.past_tolerance + all.backend_changes + failed_runs == 0;
  const std::string verdict =
      fmt::format("{}: {} to the directory, {} past the tolerance ({}% for counts, {}% for times){}{}",
                  passed ? "PASSED" : "FAILED", support::counted(all.directory_changes, "change"),
                  support::counted(all.past_tolerance, "figure"), tolerances.counters, tolerances.times,
                  all.backend_changes > 0 ? ", " + support::counted(all.backend_changes, "changed backend") : "",
                  failed_runs > 0 ? ", a recording is not a good run" : "");
  support::print(all.text + '\n' + terminal.paragraph(verdict, 0, passed ? support::Ink::green : support::Ink::red));
  return passed ? support::exit_passed : support::exit_failed;
}

}  // namespace

Subcommand diff_command() {
  using support::Option;
  using support::store;
  const auto o = std::make_shared<DiffOptions>();
  const auto percent = takes::text("PERCENT");
  std::vector<Option> options{
      {"base", takes::file, "The recording to compare with, or a folder of runs", store(o->base), Option::required},
      {"new", takes::file, "The recording to judge, or a folder of runs", store(o->fresh), Option::required},
      {"--slower", percent, "Be a gate: fail on a layer that is this much slower, beyond the noise",
       store_percent(o->slower)},
      {"--slower-overall", percent, "Also fail if whole inferences are this much slower",
       store_percent(o->slower_overall)},
      {"--warmup", takes::count, "Leave out each network's first N inferences (1)",
       [o](const std::string& text) {
         o->warmup = static_cast<std::uint32_t>(support::count_option(text, 0, UINT32_MAX));
       }},
      {"--strict", takes::nothing, "Fail if there is too much noise to tell", store(o->strict)},
      {"--json", takes::nothing, "Print the gate's result as JSON", store(o->json)},
      daemon::allow_option(o->allow),
      daemon::where_option(o->where),
      {"--junit", takes::result, "Write the gate's result as JUnit XML", store(o->junit)},
      {"--tolerance", percent, "Without --slower: how far a figure may move, either way (0)",
       store_percent(o->tolerance)},
      {"--time-tolerance", percent, "Another tolerance for times", store_percent(o->time_tolerance)},
  };
  daemon::add_limit_options(options, o->limits);
  return {"diff", "Compare runs by name, or gate a release on their speed", std::move(options),
          [o] { return o->slower ? diff_for_slowdowns(*o, *o->slower) : diff_within_tolerance(*o); }};
}

}  // namespace gatord::cli
