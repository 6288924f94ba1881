#pragma once

#include "server/ingest/apc/catalogue.hpp"
#include "server/ingest/apc/index.hpp"
#include "server/model/agent_model.hpp"

namespace gatord::ingest::apc {

/// Gives the model the directory, and the samples of all frames of counters.
void read_samples(const DataFile& file, const Index& index, const Catalogue& catalogue, model::AgentModel& model);

}  // namespace gatord::ingest::apc
