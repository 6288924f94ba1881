#include "server/compare/agreement.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "server/compare/programs.hpp"
#include "support/error.hpp"

namespace gatord::compare {
namespace {

/// In percent. An idle machine's own speed can drift by this much.
constexpr double drift = 80;

// These two say why the second run cannot be of the first one's version, or nothing.

std::string other_structure(const Run& one, const Run& other, const GateOptions& options) {
  const Structure structure = compare_structure(one.agent, other.agent, options.ignored);
  if (!structure.changes.empty()) return structure.changes.front().text();
  return structure.versions.empty() ? "" : structure.versions.front();
}

std::string other_speed(const Run& one, const Run& other, const GateOptions& options) {
  const double slower = std::max(options.slower, GateOptions().slower);
  const double overall = std::max(options.slower_overall.value_or(0), drift);
  const GateResult result =
      gate({&one}, {&other}, {.slower = slower, .slower_overall = overall, .ignored = options.ignored});
  if (!result.problems.empty()) return {};
  const auto is_past = [](const Row& row, double percent) {
    return row.result.verdict == Verdict::slower && row.result.interval &&
           row.result.interval->first > 1 + percent / 100;
  };
  for (const Group& group : result.groups) {
    if (!group.overall) continue;
    for (const Row& row : group.rows) {
      if (is_past(row, slower)) return group.noun + ' ' + row.name + " is slower in the second";
    }
    if (is_past(*group.overall, overall)) return group.title + " is slower in the second";
  }
  return {};
}

void refuse_pair(const Run* first, const Run* second, decltype(other_speed)* cause_of, const GateOptions& options) {
  for (const auto& [one, other] : {std::pair(first, second), {second, first}}) {
    if (const std::string cause = cause_of(*one, *other, options); !cause.empty())
      throw support::Error(fmt::format("the {} runs {} and {} differ: {}", options.is_paired ? "old" : "golden",
                                       one->agent.source, other->agent.source, cause));
  }
}

}  // namespace

void refuse_disagreement(const Runs& runs, const GateOptions& options) {
  // If two versions are mixed, some run differs in speed from the first. A few more references make that surer.
  constexpr std::size_t references = 4;
  for (const Program& program : match_programs(runs, runs)) {
    // The gate says what is wrong with the others.
    Runs good = program.base;
    std::erase_if(good, [](const Run* run) { return !run->agent.passed(); });
    for (std::size_t i = 1; i < good.size(); ++i) refuse_pair(good.front(), good[i], other_structure, options);
    // Runs that were measured in pairs may be as noisy as they like.
    if (options.is_paired) continue;
    for (std::size_t i = 0; i < std::min(good.size(), references); ++i) {
      for (std::size_t j = i + 1; j < good.size(); ++j) refuse_pair(good[i], good[j], other_speed, options);
    }
  }
}

}  // namespace gatord::compare
