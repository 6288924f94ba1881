#pragma once

#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/preloading/preload.hpp"
#include "server/script/command.hpp"
#include "server/supervisor/supervisor.hpp"

namespace gatord::supervisor {

struct FailedRun {
  const mock::Snapshot& snapshot;
  const script::Script& script;
  const Outcome& program;
  const preloading::Result& preload;
  std::vector<std::string> addresses{};
  std::vector<std::string> taken_addresses{};
  bool selection_sent = true;  ///< The command file selects counters at its start.
};

/// The likely causes of the failure, each with its cure.
std::vector<std::string> advise(const FailedRun& run);

}  // namespace gatord::supervisor
