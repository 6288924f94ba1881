#pragma once

#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/preloading/preload.hpp"
#include "server/script/command.hpp"
#include "server/session/program_end.hpp"

namespace gatord::session {

struct FailedRun {
  const mock::Snapshot& snapshot;
  const script::Script& script;
  const ProgramEnd& program;
  const preloading::Result& preload;
  std::vector<std::string> addresses{};
  bool selection_sent = true;  ///< The command file selects counters at its start.
  bool has_program = true;     ///< If not, `program` and `preload` are empty.
};

/// The likely causes of the failure, each with its cure.
std::vector<std::string> advise(const FailedRun& run);

}  // namespace gatord::session
