#include "server/compare/gate/words.hpp"

#include <array>
#include <cctype>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::compare {
namespace {

using support::counted;

constexpr std::array outcome_words{"PASSED", "UNDECIDED", "FAILED"};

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

std::string percent_text(double factor) { return fmt::format("{:+.1f}%", in_percent(factor)); }

}  // namespace

std::string_view key_of(Verdict verdict) { return verdict_keys.at(static_cast<std::size_t>(verdict)); }
std::string words_of(Verdict verdict) { return verdict_words.at(static_cast<std::size_t>(verdict)); }
std::string words_of(GateResult::Outcome outcome) { return outcome_words.at(static_cast<std::size_t>(outcome)); }

std::string figure_text(const Row& row, double figure) {
  if (row.unit == "ns") return support::format_ns(row.rounded(figure));
  return row.unit == "bytes" ? support::format_size(figure) : support::format_number(row.rounded(figure));
}

RowTexts texts_of(const Row& row) {
  const Comparison& result = row.result;
  if (result.samples == 0) return {"?", "?", "", "", "not known"};
  RowTexts texts{figure_text(row, result.base), figure_text(row, result.fresh), "", "", words_of(result.verdict)};
  const bool is_time = row.unit == "ns";
  if (!is_time && result.verdict == Verdict::slower) texts.verdict = "HIGHER";
  if (!is_time && result.verdict == Verdict::faster) texts.verdict = "lower";
  if (result.is_of_tail) texts.verdict += fmt::format(" ({})", result.measure);
  if (!has_change(result)) return texts;
  texts.change = percent_text(result.fresh / result.base);
  if (result.interval)
    texts.interval = percent_text(result.interval->first) + " to " + percent_text(result.interval->second);
  return texts;
}

std::string detail_of(const Row& row) { return row.unit == "ns" || row.unit == "bytes" ? row.backend : row.unit; }

std::string capitalized(std::string text) {
  text[0] = static_cast<char>(std::toupper(text[0]));
  return text;
}

std::string heading_of(const Group& group) {
  // A program's name keeps its case.
  return group.title.find(": ") == std::string::npos ? capitalized(group.title) : group.title;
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
      facts.push_back(group.title + " overall " + texts_of(*group.overall).change);
  }
  if (const std::size_t ignored = result.count(Verdict::ignored, Verdict::ignored); ignored > 0)
    facts.push_back(counted(ignored, "figure") + " ignored");
  if (result.undecided() > 0) facts.push_back("cannot tell for " + counted(result.undecided(), "figure"));
  if (facts.empty()) facts.emplace_back("nothing was measured");
  return fmt::format("{}; {} against {}", fmt::join(facts, ", "), counted(result.new_runs, "run"), result.base_runs);
}

}  // namespace gatord::compare
