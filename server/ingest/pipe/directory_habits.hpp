#pragma once

#include <string_view>

#include "gatord/protocol/directory.hpp"
#include "server/model/findings.hpp"

namespace gatord::ingest {

inline bool sends_running_totals(std::string_view release) { return release == "20.02"; }

/// Notes what is legal in a directory, but changes what its figures mean or would be refused by Arm NN.
/// `release` is empty for other agents.
void note_habits(const protocol::Directory& directory, std::string_view release, model::Findings& findings);

/// The part of that which finds the deltas whose totals mean nothing.
void doubt_totals(const protocol::Directory& directory, bool has_running_totals, model::Findings& findings);

}  // namespace gatord::ingest
