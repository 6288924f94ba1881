#pragma once

// The rounds of `compare`.

#include <string>
#include <vector>

#include "server/cli/gating.hpp"
#include "support/text/units.hpp"

namespace gatord::cli {

struct CompareOptions : GateSettings {
  support::Duration max_time = std::chrono::minutes(2);
  bool takes_turns = false;
  std::string record;
  std::vector<std::string> run_options;  ///< Those that `run` gets too.
};

/// Runs rounds until the gate can tell, and writes its result. Gives the exit status.
int run_trial(const CompareOptions& options);

}  // namespace gatord::cli
