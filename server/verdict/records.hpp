#pragma once

// Turns what is known of a peer into the facts that a verdict rests on.

#include "gatord/mock/snapshot.hpp"
#include "server/ledger/record.hpp"
#include "server/verdict/verdict.hpp"

namespace gatord::verdict {

/// For an agent that has the results of that command file so far.
ledger::Record record_of(mock::Agent agent, ScriptPointer script);
/// For a peer that was an agent.
ledger::Record record_of_lost(mock::Rejection rejection, mock::Protocol speaks, ScriptPointer script);

/// Judges every condition of the file on the agent's whole stream, in place of any earlier results.
ledger::Record checked(mock::Agent agent, ScriptPointer script);
/// The same for each of the peers. One whose figures were dropped cannot be checked, and fails.
ledger::Selection checked(ledger::Selection selection, const ScriptPointer& script);

/// What stands for the command file of every session that is over.
const ScriptPointer& settled_script();
/// The record of a session's peer, with its part in the session's `last` verdict in place of the outcomes of lines.
ledger::Record settled(ledger::Record record, const mock::Snapshot& last);

/// Whether agents that were not chosen can tell whom one of its lines is for.
bool needs_others(const ledger::Selection& selection);

}  // namespace gatord::verdict
