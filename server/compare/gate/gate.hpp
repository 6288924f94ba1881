#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/compare/gate/run.hpp"
#include "server/compare/gate/slowdown.hpp"

namespace gatord::compare {

struct GateOptions {
  double slower = 0;  ///< These two are in percent.
  std::optional<double> slower_overall;
  std::uint32_t warmup = 1;
  bool strict = false;  ///< What cannot be told fails.
};

struct GateResult {
  struct Item {
    std::string name;
    std::string backend;
    Comparison comparison;
  };
  /// A network's layers, the other spans, or without items a span that holds others.
  struct Group {
    std::string title;
    std::string noun;
    Comparison overall;
    std::vector<Item> items;  ///< What failed comes first.
  };
  enum class Outcome : std::uint8_t { passed, undecided, failed };

  GateOptions options;
  std::size_t base_runs = 0;
  std::size_t new_runs = 0;
  std::vector<std::string> changes;   ///< To the directory, the structure or a backend.
  std::vector<std::string> problems;  ///< Why runs or figures cannot be used.
  std::vector<Group> groups;

  /// Whether that group's overall time fails, and whether it cannot be told.
  [[nodiscard]] bool fails_overall(const Group& group) const;
  [[nodiscard]] bool is_unsure_overall(const Group& group) const;
  [[nodiscard]] std::size_t count(Verdict verdict) const;
  [[nodiscard]] Outcome outcome() const;
};

/// Each side has a run or more, with its agent's verdict. Throws if the base's runs differ among themselves in more
/// than their speed.
GateResult gate(const std::vector<Run>& base, const std::vector<Run>& fresh, const GateOptions& options);

}  // namespace gatord::compare
