#include "server/compare/diff.hpp"

#include <unistd.h>

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "server/cli/commands.hpp"
#include "server/cli/gating.hpp"
#include "server/compare/agreement.hpp"
#include "server/compare/pairs.hpp"
#include "server/daemon/settings_reader.hpp"
#include "support/error.hpp"
#include "support/files/file.hpp"
#include "support/text/text.hpp"

namespace gatord::cli {
namespace {

struct DiffOptions : GateSettings {
  std::optional<double> tolerance;
  std::optional<double> time_tolerance;
  bool is_gate = false;
  std::vector<std::string> gate_options;  ///< Those that were given, and need --slower.
  std::string pair;
  mock::Labels where;
};

std::vector<compare::Run> read_side(const std::string& path, const DiffOptions& options) {
  std::vector<compare::Run> runs = read_runs(loader::Reading({path}, options.where), options, options.is_gate);
  if (options.pair.empty()) return runs;
  for (compare::Run& run : runs) {
    const auto label = run.agent.labels.find(options.pair);
    if (label == run.agent.labels.end())
      throw support::Error(fmt::format("--pair: {} has no label {}", run.agent.source, options.pair));
    run.group = label->first + '=' + label->second;
  }
  return runs;
}

/// A capture has all counters in one agent, so they cannot be paired with those of recordings.
void refuse_mixed_counters(const std::vector<compare::Run>& recordings, const std::vector<compare::Run>& captures) {
  const auto sampled = std::ranges::find_if(recordings, [](const compare::Run& run) {
    return run.agent.speaks == mock::Protocol::pipe && !run.agent.series.empty();
  });
  const auto is_captured = [](const compare::Run& run) { return run.agent.captured != mock::Captured::no; };
  if (sampled != recordings.end() && std::ranges::all_of(recordings, std::not_fn(is_captured)) &&
      std::ranges::any_of(captures, is_captured))
    throw support::Error(fmt::format(
        "the counters of {} cannot be paired with those of a capture; first export that side with --format apc",
        sampled->agent.source));
}

std::pair<std::vector<compare::Run>, std::vector<compare::Run>> read_sides(const DiffOptions& options) {
  std::vector<compare::Run> base = read_side(options.sides[0], options);
  std::vector<compare::Run> fresh = read_side(options.sides[1], options);
  refuse_mixed_counters(base, fresh);
  refuse_mixed_counters(fresh, base);
  return {std::move(base), std::move(fresh)};
}

int diff_for_slowdowns(const DiffOptions& options) {
  if (options.tolerance || options.time_tolerance) throw support::Error("--slower does not go with a tolerance");
  GateOutputs outputs(options);
  const auto [base, fresh] = read_sides(options);
  compare::refuse_disagreement(pointers_to(base), options.gate);
  return outputs.write(compare::gate(pointers_to(base), pointers_to(fresh), options.gate));
}

/// In their order within each group. A single run goes with each of the other side.
std::vector<compare::Match<mock::Agent>> pair_runs(const std::vector<compare::Run>& bases,
                                                   const std::vector<compare::Run>& news) {
  const auto by_group = [](const std::vector<compare::Run>& runs) {
    std::map<std::string, compare::Runs> groups;
    for (const compare::Run& run : runs) groups[run.group].push_back(&run);
    return groups;
  };
  std::vector<compare::Match<mock::Agent>> pairs;
  compare::for_each_pair(
      by_group(bases), by_group(news), [&](const std::string& group, const auto* was, const auto* is) {
        if (was == nullptr || is == nullptr) throw support::Error("--pair: only one side has runs with " + group);
        if (was->size() != is->size() && std::min(was->size(), is->size()) != 1)
          throw support::Error(fmt::format("cannot pair {} recordings with {}; diff --slower takes any numbers of runs",
                                           was->size(), is->size()));
        for (std::size_t i = 0; i < std::max(was->size(), is->size()); ++i)
          pairs.push_back({&was->at(i % was->size())->agent, &is->at(i % is->size())->agent});
      });
  return pairs;
}

int diff_within_tolerance(const DiffOptions& options) {
  if (!options.gate_options.empty())
    throw support::Error(
        fmt::format("{} goes with --slower", support::split(options.gate_options.back(), '=').front()));
  const auto [bases, news] = read_sides(options);
  const auto terminal = support::Terminal::of(STDOUT_FILENO);
  const double tolerance = options.tolerance.value_or(0);
  const compare::Tolerances tolerances{tolerance, options.time_tolerance.value_or(tolerance)};
  const auto pairs = pair_runs(bases, news);
  compare::Difference all;
  for (const auto& [base, fresh] : pairs) {
    const compare::Difference difference = compare::diff(*base, *fresh, tolerances, terminal);
    if (pairs.size() > 1) all.text += terminal.title(base->source + " against " + fresh->source);
    all.add(difference);
    for (const mock::Agent* agent : {base, fresh}) {
      if (!agent->passed() || (!agent->gaps.empty() && difference.past_tolerance > 0))
        all.text += terminal.title(agent->source + (agent->passed() ? " has gaps" : " is not a good run")) +
                    report::findings_text(*agent, terminal);
      for (const mock::Reason& reason : agent->verdict.reasons) all.text += terminal.paragraph(reason.message, 2);
    }
  }
  const support::Ink ink = all.passes() ? support::Ink::green : support::Ink::red;
  support::print(all.text + '\n' + terminal.paragraph(all.summary(tolerances), 0, ink));
  return all.passes() ? support::exit_passed : support::exit_failed;
}

}  // namespace

Subcommand diff_command() {
  using support::Option;
  using support::store;
  const auto o = std::make_shared<DiffOptions>();
  const auto percent = takes::text("PERCENT");
  const auto store_percent = [](std::optional<double>& target) {
    return [&target](const std::string& text) { target = percent_option(text); };
  };
  std::vector<Option> options{
      {"base", takes::file, "The recording, profile or capture to compare with, or a folder of runs",
       store(o->sides[0]), Option::required},
      {"new", takes::file, "The same for the run to judge", store(o->sides[1]), Option::required},
      {"--slower", percent, "Be a gate: fail on a layer that is this much slower", [o](const std::string& text) {
         o->gate.slower = percent_option(text);
         o->is_gate = true;
       }}};
  std::vector<Option> of_gate = gate_options(*o);
  of_gate.insert(of_gate.begin(), {"--slower-overall", percent,
                                   "How much slower the machine, and whole inferences, may be (as --slower)",
                                   store_percent(o->gate.slower_overall)});
  add_noted(options, std::move(of_gate), o->gate_options);
  options.insert(
      options.end(),
      {{"--pair", takes::text("KEY"), "Compare the runs that have the same value of this label", store(o->pair)},
       daemon::allow_option(o->allow),
       daemon::where_option(o->where),
       {"--tolerance", percent, "Without --slower: how far a figure may move, either way (0)",
        store_percent(o->tolerance)},
       {"--time-tolerance", percent, "Another tolerance for times", store_percent(o->time_tolerance)}});
  daemon::add_limit_options(options, o->limits);
  return {"diff", "Compare stored runs by name, or gate a release on their speed", std::move(options),
          [o] { return o->is_gate ? diff_for_slowdowns(*o) : diff_within_tolerance(*o); }};
}

}  // namespace gatord::cli
