#pragma once

#include <cstddef>
#include <vector>

namespace gatord::model {

/// Joins the points of a full history in pairs, so that it always spans the whole run and keeps every peak.
template <class Point, class Join>
void halve(std::vector<Point>& history, Join join) {
  for (std::size_t i = 0; i < history.size(); ++i) {
    if (i % 2 == 0)
      history[i / 2] = history[i];
    else
      join(history[i / 2], history[i]);
  }
  history.resize((history.size() + 1) / 2);
}

}  // namespace gatord::model
