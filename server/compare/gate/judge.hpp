#pragma once

// When the gate calls a figure slower; docs/gate.md explains the method. Thresholds are factors.

#include <span>

#include "server/compare/gate/rows.hpp"

namespace gatord::compare {

/// Fewer rounds than this decide nothing.
inline constexpr std::size_t enough_rounds = 3;

/// For runs that were measured in pairs. A clock that leaves out preemption allows the mean.
void judge_rounds(std::span<Row> rows, double threshold, bool has_preemption);

/// For stored runs. A slower machine can explain what the rows have in common, up to the factor `machine`.
void judge_stored(std::span<Row> rows, double threshold, double machine);

}  // namespace gatord::compare
