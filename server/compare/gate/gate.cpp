#include "server/compare/gate/gate.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "server/compare/programs.hpp"
#include "server/model/remarks.hpp"
#include "support/text/text.hpp"

namespace gatord::compare {
namespace {

double factor_of(double percent) { return 1 + percent / 100; }

std::string clock_of(const Run& run) {
  const auto label = run.agent.labels.find(clock_label);
  return label == run.agent.labels.end() ? wall_clock : label->second;
}

/// The counters of a capture belong to the runs of its other agents.
std::size_t count_runs(const Runs& runs) {
  const auto is_own = [](const Run* run) { return run->agent.speaks != mock::Protocol::apc; };
  return static_cast<std::size_t>(std::ranges::count_if(runs, is_own));
}

void add_problems(const Run& run, GateResult& result) {
  using enum mock::Gap::Figures;
  const mock::Agent& agent = run.agent;
  const auto add = [&](const std::string& problem) { result.problems.push_back(agent.source + problem); };
  if (!agent.passed() && agent.errors > 0) add(" has " + support::counted(agent.errors, "error") + "; dump shows them");
  for (const mock::Reason& reason : agent.verdict.reasons) add(": " + reason.message);
  constexpr std::array needed{inferences, inference_times, layers,    layer_list, layer_times,
                              spans,      span_times,      own_times, markers};
  for (const mock::Gap& gap : agent.gaps) {
    if (std::ranges::count(needed, gap.figures) > 0) add(": do not trust " + gap.subject() + ": " + gap.reason);
  }
  if (std::ranges::any_of(agent.timeline.layers,
                          [](const mock::Layer& layer) { return layer.network == 0 && layer.executions.count > 0; }))
    add(" has layers of no network");
  if (clock_of(run) != result.clock)
    add(" was measured with another clock: " + clock_of(run) + ", not " + result.clock);
}

void judge(Group& group, const GateResult& result) {
  const GateOptions& options = result.options;
  const double overall = factor_of(options.slower_overall.value_or(options.slower));
  const auto judge_rows = [&](std::span<Row> rows, double threshold, double machine) {
    if (options.is_paired) return judge_rounds(rows, threshold, result.clock == wall_clock);
    judge_stored(rows, threshold, machine);
  };
  judge_rows(group.rows, factor_of(options.slower), overall);
  if (group.overall && is_ignored(group.overall->name, options.ignored)) group.overall->exemption = Verdict::ignored;
  if (group.overall) judge_rows({&*group.overall, 1}, overall, 1);
  std::ranges::stable_sort(group.rows, {}, [](const Row& row) { return std::pair(row.result.verdict, -row.share); });
}

std::set<std::string> notes_on(const Sides& sides, const GateOptions& options) {
  std::set<std::string> notes;
  const mock::Agent& newest = sides.runs.back()->agent;
  if (auto remark = model::reference_backend_remark(newest.timeline)) notes.insert(std::move(*remark));
  const auto has_loading = [](const Run* run) {
    return run->agent.preparation && run->agent.preparation->loading.count > 0;
  };
  if (std::ranges::any_of(sides.runs, has_loading) && !std::ranges::all_of(sides.runs, has_loading))
    notes.emplace("loading was timed in only some of the runs, and is not judged");
  const Work& first = sides.runs.front()->work;
  if (std::ranges::any_of(sides.runs, [&](const Run* run) { return !run->work.is_shared_like(first); }))
    notes.emplace("the programs have other shares of the work than in the base, and samples do not say whose they are");
  const double length = sides.runs.back()->work.spans() / std::max(first.spans(), 1.0);
  if (!sides.is_paired && !newest.timeline.other_spans.empty() && length > factor_of(options.slower))
    notes.insert(fmt::format(
        "the new run has {:.1f} times as many spans; as far as all have grown alike, that is taken for a longer run",
        length));
  return notes;
}

/// Adds all that there is to say of one program.
void compare_program(const Runs& base, const Runs& fresh, const std::string& prefix, GateResult& result) {
  Sides sides{base, base.size(), result.options.is_paired, result.options.ignored};
  sides.runs.insert(sides.runs.end(), fresh.begin(), fresh.end());
  std::vector<Structure> structures;
  std::vector<Change> changes;
  std::set<std::string> notes;
  for (const Run* run : sides.runs) {
    const Structure& structure =
        structures.emplace_back(compare_structure(base.front()->agent, run->agent, sides.ignored));
    changes.insert(changes.end(), structure.changes.begin(), structure.changes.end());
    notes.insert(structure.versions.begin(), structure.versions.end());
  }
  notes.merge(notes_on(sides, result.options));
  std::vector<Group> groups = network_groups(sides, structures);
  std::ranges::move(span_groups(sides, changes), std::back_inserter(groups));
  groups.push_back(cost_group(sides));
  for (Group& group : groups) {
    group.title.insert(0, prefix);
    if (group.overall || !group.rows.empty()) judge(result.groups.emplace_back(std::move(group)), result);
  }
  std::set<std::string> told;
  for (const Change& change : changes) {
    const bool is_new = told.insert(change.subject + change.network).second;
    if (is_new) result.changes.push_back(prefix + change.text());
  }
  for (const std::string& note : notes) result.notes.push_back(prefix + note);
}

}  // namespace

std::size_t GateResult::count(Verdict worst, Verdict best) const {
  const auto is_such = [&](const Row& row) { return row.result.verdict >= worst && row.result.verdict <= best; };
  std::ptrdiff_t sum = 0;
  for (const Group& group : groups)
    sum += std::ranges::count_if(group.rows, is_such) + (group.overall && is_such(*group.overall) ? 1 : 0);
  return static_cast<std::size_t>(sum);
}

bool GateResult::has_failure() const {
  return !changes.empty() || !problems.empty() || count(Verdict::slower, Verdict::slower) > 0;
}

GateResult::Outcome GateResult::outcome() const {
  if (has_failure()) return Outcome::failed;
  if (!groups.empty() && undecided() == 0) return Outcome::passed;
  return options.strict == true ? Outcome::failed : Outcome::undecided;
}

GateResult gate(const Runs& base, const Runs& fresh, const GateOptions& options) {
  GateResult result{.options = options,
                    .base_runs = count_runs(base),
                    .new_runs = count_runs(fresh),
                    .clock = clock_of(*base.front())};
  for (const Run* run : base) add_problems(*run, result);
  for (const Run* run : &fresh == &base ? Runs() : fresh) add_problems(*run, result);
  for (const Program& program : match_programs(base, fresh)) {
    if (program.base.empty() || program.fresh.empty())
      result.changes.push_back((program.base.empty() ? "gained the program " : "lost the program ") + program.name);
    else if (options.is_paired && program.base.size() != program.fresh.size())
      result.problems.push_back("the program " + program.name + " did not come in every round");
    else
      compare_program(program.base, program.fresh, program.is_alone ? "" : program.name + ": ", result);
  }
  std::optional<std::size_t> samples;
  for (const Group& group : result.groups) {
    if (group.overall) samples = std::max(samples.value_or(0), group.overall->result.samples);
  }
  if (!samples && result.problems.empty())
    result.problems.emplace_back("the runs have no times to compare: no inference, layer, span or markers");
  else if (!options.is_paired && samples.value_or(2) < 2)
    result.problems.push_back(fmt::format(
        "too few inferences to tell: each side needs two with a time, after a warm-up of {}", options.warmup));
  return result;
}

}  // namespace gatord::compare
