#pragma once

#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"

namespace gatord::supervisor {

struct FailedRun {
  const mock::Snapshot& snapshot;
  const std::vector<std::string>& addresses;
  int status;  ///< Of the program, or 128 plus its signal.
  bool preloaded;
  bool selection_sent;  ///< The command file selects counters at its start.
};

/// The likely causes of the failure, each with its cure.
std::vector<std::string> advise(const FailedRun& run);

}  // namespace gatord::supervisor
