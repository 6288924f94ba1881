#pragma once

#include <functional>

#include "server/model/agent_model.hpp"

namespace gatord::ingest {

/// Makes the agent of a model that has all its data. A stored run adds what its record says.
using Conclude = std::function<mock::Agent(model::AgentModel&)>;

inline mock::Agent take_snapshot(model::AgentModel& finished) { return finished.snapshot(); }

}  // namespace gatord::ingest
