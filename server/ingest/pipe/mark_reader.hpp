#pragma once

#include <cstdint>

#include "protocol/preload/marks.hpp"
#include "server/model/agent_model.hpp"

namespace gatord::ingest {

/// Takes in what the preload library or gatord::agent has added to a stream.
class MarkReader {
 public:
  explicit MarkReader(model::AgentModel& model) : model_(model) {}

  void add(preload::Mark mark);
  /// Whether the start is marked, and the end is not.
  [[nodiscard]] bool is_open() const { return is_open_; }
  /// For a stream that its agent has ended, at that offset.
  void finish(std::uint64_t offset);

 private:
  model::AgentModel& model_;
  bool is_open_ = false;
};

}  // namespace gatord::ingest
