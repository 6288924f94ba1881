#include "server/compare/gate/output.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/terminal/table.hpp"
#include "support/text/junit_suite.hpp"
#include "support/text/text.hpp"

namespace gatord::compare {
namespace {

using support::counted;

constexpr std::size_t most_sentences = 40;
constexpr std::array outcome_words{"PASSED", "UNDECIDED", "FAILED"};
constexpr const char* same_structure = "Directory, structure and backends: the same";

/// By verdict.
constexpr std::array verdict_keys{"slower", "too-few",   "too-noisy", "no-reference", "tolerated",
                                  "faster", "unchanged", "too-small", "ignored"};
constexpr std::array verdict_words{"SLOWER",
                                   "too few samples to tell",
                                   "too much noise to tell",
                                   "slower, or a slower machine",
                                   "within the threshold",
                                   "faster",
                                   "unchanged",
                                   "too small to matter",
                                   "ignored"};

std::string words_of(Verdict verdict) { return verdict_words.at(static_cast<std::size_t>(verdict)); }
std::string words_of(GateResult::Outcome outcome) { return outcome_words.at(static_cast<std::size_t>(outcome)); }
double in_percent(double factor) { return 100 * (factor - 1); }
std::string percent_text(double factor) { return fmt::format("{:+.1f}%", in_percent(factor)); }
bool has_change(const Comparison& comparison) { return comparison.base > 1e-8; }

/// Base, New, Change, Interval and Verdict.
std::array<std::string, 5> cells_of(const Row& item) {
  const Comparison& change = item.result;
  const bool is_time = item.unit == "ns";
  std::string verdict = words_of(change.verdict);
  if (!is_time && change.verdict == Verdict::slower) verdict = "HIGHER";
  if (!is_time && change.verdict == Verdict::faster) verdict = "lower";
  if (change.samples == 0) return {"?", "?", "", "", "not known"};
  if (change.is_of_tail) verdict += fmt::format(" ({})", change.measure);
  const auto figure = [&](double value) {
    if (is_time) return support::format_ns(value);
    return item.unit == "bytes" ? support::format_size(value) : support::format_number(item.rounded(value));
  };
  if (!has_change(change)) return {figure(change.base), figure(change.fresh), "", "", verdict};
  return {figure(change.base), figure(change.fresh), percent_text(change.fresh / change.base),
          change.interval ? percent_text(change.interval->first) + " to " + percent_text(change.interval->second) : "",
          verdict};
}

std::string sentence_of(const Row& item) {
  const auto [base, fresh, change, interval, verdict] = cells_of(item);
  return fmt::format("{} -> {}{}{}{}: {}", base, fresh, change.empty() ? "" : ", ", change,
                     interval.empty() ? "" : " (" + interval + ')', verdict);
}

/// What a person sees of a group. The first two cells of a row are an agent's text.
struct Shown {
  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows{};
  std::vector<std::string> lines{};
};

Shown shown_of(const Group& group) {
  const bool is_costs = !group.overall;
  Shown shown{{group.noun, is_costs ? "Measure" : "Backend", "Base", "New", "Share", "Change", "Interval", "Verdict"}};
  shown.columns[0][0] = static_cast<char>(std::toupper(group.noun[0]));
  std::map<Verdict, std::size_t> counts;
  const auto most_rows = [&](Verdict verdict) -> std::size_t {
    if (verdict == Verdict::slower) return most_sentences;
    return verdict < Verdict::unchanged || is_costs ? 10 : 0;
  };
  for (const Row& item : group.rows) {
    if (++counts[item.result.verdict] > most_rows(item.result.verdict)) continue;
    const auto [base, fresh, change, interval, verdict] = cells_of(item);
    const bool is_counter = item.unit != "ns" && item.unit != "bytes";
    shown.rows.push_back({item.name, is_counter ? item.unit : item.backend, base, fresh,
                          is_costs ? "" : support::format_percent(item.share, 1), change, interval, verdict});
  }
  for (const auto& [verdict, count] : counts) {
    const std::size_t most = most_rows(verdict);
    if (count > most)
      shown.lines.push_back(counted(count - most, (most > 0 ? "more " : "") + group.noun) + ": " + words_of(verdict));
  }
  if (group.overall) shown.lines.push_back("overall: " + sentence_of(*group.overall));
  return shown;
}

std::string heading_of(const Group& group) {
  std::string title = group.title;
  // A program's name keeps its case.
  if (title.find(": ") == std::string::npos) title[0] = static_cast<char>(std::toupper(title[0]));
  return title;
}

std::string summary_of(const GateResult& result) {
  const std::string threshold = fmt::format("{}%", result.options.slower);
  std::vector<std::string> facts;
  if (!result.problems.empty()) facts.emplace_back("runs that cannot be judged");
  if (!result.changes.empty())
    facts.push_back(counted(result.changes.size(), "change") + " to the directory, structure or backends");
  if (const std::size_t worse = result.count(Verdict::slower, Verdict::slower); worse > 0)
    facts.push_back(counted(worse, "figure") + " past the threshold of " + threshold);
  if (result.outcome() == GateResult::Outcome::passed)
    facts.push_back("no layer, span or cost is worse by more than " + threshold);
  for (const Group& group : result.groups) {
    const Verdict verdict = group.overall ? group.overall->result.verdict : Verdict::ignored;
    if (group.overall && (verdict == Verdict::slower || (verdict == Verdict::tolerated && !result.has_failure())) &&
        facts.size() < 5)
      facts.push_back(group.title + " overall " + cells_of(*group.overall)[2]);
  }
  if (const std::size_t ignored = result.count(Verdict::ignored, Verdict::ignored); ignored > 0)
    facts.push_back(counted(ignored, "figure") + " ignored");
  if (result.undecided() > 0) facts.push_back("cannot tell for " + counted(result.undecided(), "figure"));
  if (facts.empty()) facts.emplace_back("nothing was measured");
  return fmt::format("{}; {} against {}", fmt::join(facts, ", "), counted(result.new_runs, "run"), result.base_runs);
}

std::string method_of(const GateResult& result) {
  return fmt::format("Method: {}. Clock: {}.", result.method, result.clock);
}

/// The first few.
std::vector<std::string> some_of(std::vector<std::string> sentences) {
  if (sentences.size() <= most_sentences) return sentences;
  sentences[most_sentences] = fmt::format("and {} more; see --json", sentences.size() - most_sentences);
  sentences.resize(most_sentences + 1);
  return sentences;
}

void write_item(support::JsonWriter& json, const Row& item, bool is_cost) {
  const Comparison& comparison = item.result;
  json.field("verdict", verdict_keys.at(static_cast<std::size_t>(comparison.verdict)));
  json.field(is_cost ? "base" : "base_ns", item.rounded(comparison.base));
  json.field(is_cost ? "new" : "new_ns", item.rounded(comparison.fresh));
  json.field("measure", comparison.measure);
  json.field("samples", comparison.samples);
  if (!has_change(comparison)) return;
  json.field("change_percent", in_percent(comparison.fresh / comparison.base));
  if (!comparison.interval) return;
  json.field("low_percent", in_percent(comparison.interval->first));
  json.field("high_percent", in_percent(comparison.interval->second));
}

}  // namespace

std::string gate_text(const GateResult& result, const support::Terminal& terminal) {
  using support::Ink;
  std::string text = terminal.paragraph(method_of(result));
  for (const std::string& note : some_of(result.notes)) text += terminal.paragraph("Note: " + note);
  for (const std::string& problem : some_of(result.problems)) text += terminal.paragraph(problem, 0, Ink::red);
  if (!result.changes.empty() || !result.groups.empty())
    text += terminal.paragraph(result.changes.empty() ? same_structure : "Changes", 0, Ink::bold);
  for (const std::string& change : some_of(result.changes)) text += terminal.paragraph(change, 2);
  for (const Group& group : result.groups) {
    const Shown shown = shown_of(group);
    std::vector<support::Table::Column> columns;
    columns.reserve(shown.columns.size());
    for (const std::string& name : shown.columns)
      columns.push_back(
          {name, columns.size() < 2 || name == "Verdict" ? support::Table::text : support::Table::number});
    support::Table table(columns);
    for (const auto& row : shown.rows) table.add(row);
    text += terminal.title(heading_of(group)) + (table.empty() ? "" : table.render(terminal));
    for (const std::string& line : shown.lines) text += terminal.paragraph(line, 2);
  }
  constexpr std::array inks{Ink::green, Ink::yellow, Ink::red};
  const Ink ink = inks.at(static_cast<std::size_t>(result.outcome()));
  return text + '\n' + terminal.paragraph(words_of(result.outcome()) + ": " + summary_of(result), 0, ink);
}

std::string gate_markdown(const GateResult& result) {
  using support::markdown_text;
  // GitHub takes 65,536 characters for a comment.
  constexpr std::size_t longest = 60'000;
  std::vector<std::string> parts{fmt::format("<!-- gatord-mock -->\n### Speed: {}\n\n{}\n\n{}\n",
                                             words_of(result.outcome()), markdown_text(summary_of(result)),
                                             markdown_text(method_of(result)))};
  for (const auto* sentences : {&result.problems, &result.changes, &result.notes}) {
    for (const std::string& sentence : some_of(*sentences)) parts.push_back("\n- " + markdown_text(sentence) + '\n');
  }
  for (const Group& group : result.groups) {
    const Shown shown = shown_of(group);
    parts.push_back("\n#### " + markdown_text(heading_of(group)) + "\n\n");
    if (!shown.rows.empty())
      parts.push_back(fmt::format("| {} |\n|---|---|--:|--:|--:|--:|--:|---|\n", fmt::join(shown.columns, " | ")));
    for (std::vector<std::string> row : shown.rows) {
      std::transform(row.begin(), row.begin() + 2, row.begin(), markdown_text);
      parts.push_back(fmt::format("| {} |\n", fmt::join(row, " | ")));
    }
    for (const std::string& line : shown.lines) parts.push_back("\n- " + line + '\n');
  }
  std::string text;
  for (const std::string& part : parts) {
    if (text.size() + part.size() > longest) return text + "\nThe rest is left out; see `--json`.\n";
    text += part;
  }
  return text;
}

void write_gate_json(const GateResult& result, const support::Sink& sink) {
  support::JsonWriter json(sink, 4);
  json.open_object();
  json.field("format", 1);
  json.field("passed", result.passes());
  json.field("result", support::lower(words_of(result.outcome())));
  json.field("summary", summary_of(result));
  json.field("method", result.method);
  json.field("clock", result.clock);
  json.values("notes", result.notes);
  json.values("problems", result.problems);
  json.values("changes", result.changes);
  json.key("groups").open_array();
  std::vector<std::pair<std::string_view, const Row*>> costs;
  for (const Group& group : result.groups) {
    if (!group.overall) {
      for (const Row& row : group.rows) costs.emplace_back(group.title, &row);
      continue;
    }
    json.open_object();
    json.field("name", group.title);
    json.key("overall").open_object();
    write_item(json, *group.overall, false);
    json.close();
    json.objects("items", group.rows, [&](const Row& item) {
      json.field("name", item.name);
      json.field("backend", item.backend);
      json.field("share", item.share);
      json.field("relative", false);
      write_item(json, item, false);
    });
    json.close();
  }
  json.close();
  json.objects("costs", costs, [&](const auto& cost) {
    json.field("group", cost.first);
    json.field("name", cost.second->name);
    json.field("unit", cost.second->unit);
    write_item(json, *cost.second, true);
  });
  json.close();
}

std::string gate_junit(const GateResult& result) {
  support::JunitSuite suite;
  for (const std::string& note : result.notes) suite.remark(note);
  const auto add_list = [&](std::string_view name, const std::vector<std::string>& faults) {
    suite.add("gatord-mock.diff", name, faults.empty() ? "" : faults.front(), fmt::to_string(fmt::join(faults, "\n")));
  };
  const bool is_unmeasured = result.groups.empty() && result.problems.empty() && !result.passes();
  add_list("the runs can be judged", is_unmeasured ? std::vector{summary_of(result)} : result.problems);
  add_list("the directory, structure and backends are the same", result.changes);
  for (const Group& group : result.groups) {
    std::string title = group.title;
    std::ranges::replace(title, '.', '_');
    const auto add = [&](const std::string& name, const Row& item) {
      const Verdict verdict = item.result.verdict;
      if (is_undecided(verdict) && result.options.strict == false)
        suite.add_skipped("gatord-mock.diff." + title, name, sentence_of(item));
      else if (verdict < Verdict::too_small)
        suite.add("gatord-mock.diff." + title, name, verdict < Verdict::tolerated ? sentence_of(item) : "");
    };
    for (const Row& item : group.rows) add(group.overall ? group.noun + ' ' + item.name : item.name, item);
    if (group.overall) add("overall", *group.overall);
  }
  return suite.xml();
}

}  // namespace gatord::compare
