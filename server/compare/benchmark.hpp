#pragma once

#include "server/compare/gate/gate.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::compare {

/// The medians of runs of one version. Throws if the runs disagree.
GateResult figures_of(const Runs& runs);

/// Writes them as github-action-benchmark reads them with `tool: customSmallerIsBetter`.
void write_benchmark(const GateResult& result, const support::Sink& sink);

}  // namespace gatord::compare
