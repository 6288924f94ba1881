#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/compare/gate/judge.hpp"

namespace gatord::compare {

/// The label that says which clock a run's times are from, if `compare` measured it.
inline constexpr const char* clock_label = "clock";
inline constexpr const char* wall_clock = "wall time";

struct GateOptions {
  double slower = 10;  ///< These two are in percent.
  std::optional<double> slower_overall{};
  std::uint32_t warmup = 1;
  std::vector<std::string> ignored{};  ///< Globs for the names of rows.
  std::optional<bool> strict{};        ///< Whether what cannot be told fails or passes. It is undecided otherwise.
  bool is_paired = false;
};

struct GateResult {
  enum class Outcome : std::uint8_t { passed, undecided, failed };

  GateOptions options;
  std::size_t base_runs = 0;
  std::size_t new_runs = 0;
  std::string method = "stored runs";
  std::string clock = wall_clock;
  std::vector<std::string> notes{};
  std::vector<std::string> changes{};   ///< To the directory, the structure or a backend.
  std::vector<std::string> problems{};  ///< Why runs or figures cannot be used.
  std::vector<Group> groups{};          ///< The worst rows come first.

  /// Of the rows and the overall times: how many have a verdict from `worst` to `best`.
  [[nodiscard]] std::size_t count(Verdict worst, Verdict best) const;
  [[nodiscard]] std::size_t undecided() const { return count(Verdict::too_few, Verdict::no_reference); }
  [[nodiscard]] bool has_failure() const;
  [[nodiscard]] Outcome outcome() const;
  [[nodiscard]] bool passes() const {
    return outcome() == Outcome::passed || (outcome() == Outcome::undecided && options.strict == false);
  }
};

/// Each side has a run or more, with its agent's verdict.
GateResult gate(const Runs& base, const Runs& fresh, const GateOptions& options);

}  // namespace gatord::compare
