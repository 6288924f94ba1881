#pragma once

// A gate's result in words, which all of its outputs share.

#include <string>
#include <string_view>

#include "server/compare/gate/gate.hpp"

namespace gatord::compare {

/// For programs, such as "too-noisy".
std::string_view key_of(Verdict verdict);
std::string words_of(Verdict verdict);
std::string words_of(GateResult::Outcome outcome);

inline double in_percent(double factor) { return 100 * (factor - 1); }
/// Nothing is a multiple of 0.
inline bool has_change(const Comparison& comparison) { return comparison.base > 1e-8; }

/// In the row's unit.
std::string figure_text(const Row& row, double figure);

struct RowTexts {
  std::string base;
  std::string fresh;
  std::string change;
  std::string interval;
  std::string verdict;
};
RowTexts texts_of(const Row& row);
/// A layer's backend, or what a counter is set against.
std::string detail_of(const Row& row);

std::string capitalized(std::string text);
std::string heading_of(const Group& group);
std::string summary_of(const GateResult& result);

}  // namespace gatord::compare
