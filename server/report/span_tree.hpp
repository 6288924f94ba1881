#pragma once

// The spans of an agent as the rows of a tree.

#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/report/layer_rows.hpp"

namespace gatord::report {

struct SpanTree {
  /// Each is followed by those inside it, the slowest first. One without runs is a parent that has not ended.
  std::vector<Row> rows;
  /// Those that the view leaves out, in one. Its total is their own time.
  Row rest{.members = 0};
};

/// If the view groups spans, the outermost rows are channels, tracks or threads, and sum the rows right below them.
SpanTree span_tree(const mock::Agent& agent, const LayerView& view);

}  // namespace gatord::report
