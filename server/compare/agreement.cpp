#include "server/compare/agreement.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "server/compare/programs.hpp"
#include "support/error.hpp"

namespace gatord::compare {
namespace {

/// In percent. An idle machine's own speed can drift by this much.
constexpr double drift = 80;

/// Why the second run cannot be of the first one's version, or nothing.
std::string disagreement(const Run& one, const Run& other, const GateOptions& options) {
  const double slower = std::max(options.slower, GateOptions().slower);
  const double overall = std::max(options.slower_overall.value_or(0), drift);
  if (!one.agent.passed() || !other.agent.passed()) return {};  // The gate says why.
  const Structure structure = compare_structure(one.agent, other.agent, options.ignored);
  if (!structure.changes.empty()) return structure.changes.front().text();
  if (!structure.versions.empty()) return structure.versions.front();
  // Runs that were measured in pairs may be as noisy as they like.
  if (options.is_paired) return {};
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

}  // namespace

void refuse_disagreement(const Runs& runs, const GateOptions& options) {
  // If two versions are mixed, some run differs from the first. A few more references make that surer.
  const std::size_t references = options.is_paired ? 1 : 4;
  for (const Program& program : match_programs(runs, runs)) {
    const Runs& own = program.base;
    for (std::size_t i = 0; i < std::min(own.size(), references); ++i) {
      for (std::size_t j = i + 1; j < own.size(); ++j) {
        for (const auto& [one, other] : {std::pair(own[i], own[j]), {own[j], own[i]}}) {
          if (const std::string cause = disagreement(*one, *other, options); !cause.empty())
            throw support::Error(fmt::format("the {} runs {} and {} differ: {}", options.is_paired ? "old" : "golden",
                                             one->agent.source, other->agent.source, cause));
        }
      }
    }
  }
}

}  // namespace gatord::compare
