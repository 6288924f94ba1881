#include "server/compare/gate/output.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/terminal/table.hpp"
#include "support/text/junit_suite.hpp"
#include "support/text/text.hpp"

namespace gatord::compare {
namespace {

using support::counted;
using support::format_ns;
using Group = GateResult::Group;
using Outcome = GateResult::Outcome;

struct VerdictName {
  const char* key;
  const char* words;
};

VerdictName name_of(Verdict verdict) {
  constexpr std::array<VerdictName, 7> names{{{"slower", "SLOWER"},
                                              {"too-few", "too few inferences to tell"},
                                              {"too-noisy", "too much noise to tell"},
                                              {"no-reference", "slower, or a slower machine"},
                                              {"faster", "faster"},
                                              {"unchanged", "unchanged"},
                                              {"too-small", "too small to matter"}}};
  return names.at(static_cast<std::size_t>(verdict));
}

double in_percent(double factor) { return 100 * (factor - 1); }
std::string percent_text(double factor) { return fmt::format("{:+.1f}%", in_percent(factor)); }
std::string interval_text(const Change& change) {
  return percent_text(change.low) + " to " + percent_text(change.high);
}

std::string change_text(const Comparison& comparison) {
  if (!comparison.change) return name_of(Verdict::too_few).words;
  return fmt::format("{} -> {}, {} ({})", format_ns(comparison.base_ns), format_ns(comparison.new_ns),
                     percent_text(comparison.change->estimate), interval_text(*comparison.change));
}

std::string overall_text(const GateResult& result, const Group& group) {
  const Comparison& overall = group.overall;
  std::string text = "overall: " + change_text(overall);
  if (!overall.change) return text;
  if (result.fails_overall(group))
    return fmt::format("{}: SLOWER than --slower-overall {} allows", text, result.options.slower_overall.value_or(0));
  if (result.is_unsure_overall(group)) return text + ": " + name_of(overall.verdict).words;
  const bool is_explained = !group.items.empty() && group.items.front().comparison.verdict == Verdict::slower;
  if (!is_explained && !result.options.slower_overall && in_percent(overall.change->estimate) > result.options.slower)
    text += ". Everything together is slower, which a slower machine would cause too; --slower-overall fails on it.";
  return text;
}

std::string group_text(const GateResult& result, const Group& group, const support::Terminal& terminal) {
  using support::Table;
  constexpr std::size_t most_undecided_rows = 10;
  Table table({{group.noun == "layer" ? "Layer" : "Span"},
               {"Backend"},
               {"Base", Table::number},
               {"New", Table::number},
               {"Share", Table::number},
               {"Change", Table::number},
               {"Interval", Table::number},
               {"Verdict"}});
  const bool has_relative =
      std::ranges::any_of(group.items, [](const GateResult::Item& item) { return item.comparison.is_relative; });
  bool has_star = false;
  std::map<Verdict, std::size_t> shown;
  std::map<Verdict, std::size_t> folded;
  for (const auto& [name, backend, comparison] : group.items) {
    const Verdict verdict = comparison.verdict;
    const bool has_limited_rows = verdict != Verdict::slower && verdict < Verdict::unchanged;
    if (has_limited_rows) ++shown[verdict];
    if (verdict >= Verdict::unchanged || (has_limited_rows && shown[verdict] > most_undecided_rows)) {
      ++folded[verdict];
      continue;
    }
    const auto& change = comparison.change;
    const bool needs_star = change && has_relative && !comparison.is_relative;
    has_star |= needs_star;
    table.add({name, backend, format_ns(comparison.base_ns), format_ns(comparison.new_ns),
               support::format_percent(comparison.share, 1),
               change ? percent_text(change->estimate) + (needs_star ? "*" : "") : "",
               change ? interval_text(*change) : "", name_of(verdict).words});
  }
  std::string title = group.title;
  if (title.starts_with("network") || title == "spans" || title.starts_with("span "))
    title.front() = title.front() == 'n' ? 'N' : 'S';
  std::string text = terminal.title(title) + (table.empty() ? "" : table.render(terminal));
  if (has_star) text += terminal.paragraph("* by its own times, and not relative to the others", 2);
  for (const auto& [verdict, count] : folded)
    text +=
        terminal.paragraph(fmt::format("{}: {}", counted(count, (shown.contains(verdict) ? "more " : "") + group.noun),
                                       name_of(verdict).words),
                           2);
  if (group.overall.change && group.overall.samples < enough_samples)
    text += terminal.paragraph(
        fmt::format("Only {} samples on one side, which is too few to tell the noise well. Run 20 inferences or more.",
                    group.overall.samples),
        2);
  return text + terminal.paragraph(overall_text(result, group), 2);
}

std::string summary_of(const GateResult& result) {
  std::vector<std::string> facts;
  const auto add = [&](std::size_t count, std::string_view what) {
    if (count > 0) facts.push_back(fmt::format("{} {}", count, what));
  };
  if (!result.problems.empty()) facts.emplace_back("runs that cannot be judged");
  if (!result.changes.empty())
    facts.push_back(counted(result.changes.size(), "change") + " to the directory, structure or backends");
  add(result.count(Verdict::slower), fmt::format("slower by more than {}%", result.options.slower));
  add(result.count(Verdict::too_few), "with too few inferences to tell");
  add(result.count(Verdict::too_noisy), "with too much noise to tell");
  add(result.count(Verdict::no_reference), "slower, with nothing to rule out a slower machine");
  for (const Group& group : result.groups) {
    const auto& change = group.overall.change;
    if (change && group.overall.verdict == Verdict::slower)
      facts.push_back(fmt::format("{} overall {}", group.title, percent_text(change->estimate)));
    if (result.is_unsure_overall(group)) facts.push_back("cannot tell for " + group.title + " overall");
  }
  if (result.outcome() == Outcome::passed)
    facts.insert(facts.begin(),
                 fmt::format("no layer or span is more than {}% slower than the others", result.options.slower));
  return fmt::format("{}; {} against {}", fmt::join(facts, ", "), counted(result.new_runs, "run"), result.base_runs);
}

void write_comparison(support::JsonWriter& json, const Comparison& comparison) {
  json.field("verdict", name_of(comparison.verdict).key);
  json.field("base_ns", comparison.base_ns);
  json.field("new_ns", comparison.new_ns);
  json.field("samples", comparison.samples);
  if (!comparison.change) return;
  json.field("change_percent", in_percent(comparison.change->estimate));
  json.field("low_percent", in_percent(comparison.change->low));
  json.field("high_percent", in_percent(comparison.change->high));
}

}  // namespace

std::string gate_text(const GateResult& result, const support::Terminal& terminal) {
  constexpr std::size_t most_changes = 40;
  std::string text;
  for (const std::string& problem : result.problems) text += terminal.paragraph(problem, 0, support::Ink::red);
  text += terminal.paragraph(result.changes.empty() ? "Directory, structure and backends: the same" : "Changes", 0,
                             support::Ink::bold);
  for (std::size_t i = 0; i < std::min(result.changes.size(), most_changes); ++i)
    text += terminal.paragraph(result.changes[i], 2);
  if (result.changes.size() > most_changes)
    text += terminal.paragraph(fmt::format("and {} more; see --json", result.changes.size() - most_changes), 2);
  for (const Group& group : result.groups) text += group_text(result, group, terminal);
  constexpr std::array<std::pair<const char*, support::Ink>, 3> words{
      {{"PASSED", support::Ink::green}, {"UNDECIDED", support::Ink::yellow}, {"FAILED", support::Ink::red}}};
  const auto& [word, ink] = words.at(static_cast<std::size_t>(result.outcome()));
  return text + '\n' + terminal.paragraph(fmt::format("{}: {}", word, summary_of(result)), 0, ink);
}

void write_gate_json(const GateResult& result, const support::Sink& sink) {
  constexpr std::array outcomes{"passed", "undecided", "failed"};
  support::JsonWriter json(sink, 4);
  json.open_object();
  json.field("format", 1);
  json.field("passed", result.outcome() != Outcome::failed);
  json.field("result", outcomes.at(static_cast<std::size_t>(result.outcome())));
  json.field("summary", summary_of(result));
  json.values("problems", result.problems);
  json.values("changes", result.changes);
  json.objects("groups", result.groups, [&](const Group& group) {
    json.field("name", group.title);
    json.key("overall").open_object();
    write_comparison(json, group.overall);
    json.close();
    json.objects("items", group.items, [&](const GateResult::Item& item) {
      json.field("name", item.name);
      json.field("backend", item.backend);
      json.field("share", item.comparison.share);
      json.field("relative", item.comparison.is_relative);
      write_comparison(json, item.comparison);
    });
  });
  json.close();
}

std::string gate_junit(const GateResult& result) {
  support::JunitSuite suite;
  const auto add_list = [&](std::string_view name, const std::vector<std::string>& faults) {
    suite.add("gatord-mock.diff", name, faults.empty() ? "" : faults.front(), fmt::to_string(fmt::join(faults, "\n")));
  };
  add_list("the runs can be judged", result.problems);
  add_list("the directory, structure and backends are the same", result.changes);
  for (const Group& group : result.groups) {
    std::string title = group.title;
    std::ranges::replace(title, '.', '_');
    const auto add = [&](std::string_view name, bool fails, bool unsure, const std::string& text) {
      if (unsure && !fails && !result.options.strict) return suite.add_skipped("gatord-mock.diff." + title, name, text);
      suite.add("gatord-mock.diff." + title, name, fails || unsure ? text : "");
    };
    for (const auto& [name, backend, comparison] : group.items) {
      const Verdict verdict = comparison.verdict;
      if (verdict == Verdict::too_small) continue;
      add(group.noun + ' ' + name, verdict == Verdict::slower, is_undecided(verdict),
          name_of(verdict).words + (comparison.change ? ": " + change_text(comparison) : ""));
    }
    if (result.options.slower_overall || result.is_unsure_overall(group))
      add("overall", result.fails_overall(group), result.is_unsure_overall(group), overall_text(result, group));
  }
  return suite.xml();
}

}  // namespace gatord::compare
