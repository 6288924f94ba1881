#pragma once

// The only code that says passed, failed or pending. It has no socket, no clock and no state.
//
// A pass needs proof: an agent came, every line was judged and met, no data is known to be lost, and gatord would have
// kept each agent. What a peer that is still to come or still connected can settle is pending.

#include <cstdint>
#include <memory>
#include <optional>
#include <set>

#include "gatord/mock/snapshot.hpp"
#include "server/ledger/record.hpp"
#include "server/script/command.hpp"
#include "support/error.hpp"

namespace gatord::verdict {

using ScriptPointer = std::shared_ptr<const script::Script>;

/// What no agent's stream can tell.
struct RunFacts {
  bool is_live = false;                 ///< The peers that are connected can go on, and others can still come.
  std::set<mock::Protocol> may_come{};  ///< A line is kept open for agents of these that may have its subject.
  bool has_backlog = false;             ///< Connections are waiting, and cannot be accepted.
  support::Failure unread{};            ///< Says whose data could not be read in time.
  std::optional<mock::ProgramMemory> program_memory{};

  // These count only if no agent is left out of the selection.
  support::Failure failure{};  ///< Of the program, or of an output.
  bool program_runs = false;
  std::uint64_t agents_wanted = 0;
  std::uint64_t agents_admitted = 0;
  std::uint64_t failed_recordings = 0;
  std::uint64_t failed_sessions = 0;
};

/// Gives the verdict, with the agents that it rests on. `script` is the command file in force. Each record has been
/// judged by the file that was in force when its agent came.
mock::Snapshot judge(const ledger::Selection& selection, const ScriptPointer& script, const RunFacts& run = {});

/// The verdict on one agent, with no other in sight. `agent` has the text of its results, and may be null.
mock::Verdict judge_alone(const ledger::Record& record, const mock::Agent* agent);

}  // namespace gatord::verdict
