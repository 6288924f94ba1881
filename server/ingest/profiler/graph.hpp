#pragma once

#include "gatord/mock/figures.hpp"
#include "server/ingest/profiler/node.hpp"

namespace gatord::ingest::profiler {

/// Adds the tensors of a layer's entry in the graph, and the multiply-adds that follow from them and from its kind.
/// Throws for a shape that is none.
void add_graph_entry(const Node& entry, mock::LayerDetails& details);

}  // namespace gatord::ingest::profiler
