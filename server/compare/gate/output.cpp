#include "server/compare/gate/output.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/compare/gate/words.hpp"
#include "support/terminal/table.hpp"
#include "support/text/junit_suite.hpp"
#include "support/text/text.hpp"

namespace gatord::compare {
namespace {

using support::counted;

constexpr std::size_t most_sentences = 40;
constexpr const char* same_structure = "Directory, structure and backends: the same";

std::string sentence_of(const Row& item) {
  const auto [base, fresh, change, interval, verdict] = texts_of(item);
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
  Shown shown{{capitalized(group.noun), is_costs ? "Measure" : "Backend", "Base", "New", "Share", "Change", "Interval",
               "Verdict"}};
  std::map<Verdict, std::size_t> counts;
  const auto most_rows = [&](Verdict verdict) -> std::size_t {
    if (verdict == Verdict::slower) return most_sentences;
    return verdict < Verdict::unchanged || is_costs ? 10 : 0;
  };
  for (const Row& item : group.rows) {
    if (++counts[item.result.verdict] > most_rows(item.result.verdict)) continue;
    const auto [base, fresh, change, interval, verdict] = texts_of(item);
    shown.rows.push_back({item.name, detail_of(item), base, fresh,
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
  json.field("verdict", key_of(comparison.verdict));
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
