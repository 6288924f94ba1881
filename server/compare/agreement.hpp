#pragma once

#include "server/compare/gate/gate.hpp"

namespace gatord::compare {

/// Throws, with their names, if two runs of one program cannot be of one version.
void refuse_disagreement(const Runs& runs, const GateOptions& options);

}  // namespace gatord::compare
