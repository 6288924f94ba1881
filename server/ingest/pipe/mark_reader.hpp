#pragma once

#include <cstdint>
#include <optional>

#include "protocol/preload/marks.hpp"
#include "server/model/agent_model.hpp"

namespace gatord::ingest {

/// Takes in what the preload library or gatord::agent has added to a stream.
class MarkReader {
 public:
  explicit MarkReader(model::AgentModel& model) : model_(model) {}

  void add(preload::Mark mark);
  /// Whether the preload library has marked the start, and not the end.
  [[nodiscard]] bool is_in_armnn() const { return open_by_ == preload::Mark::start; }
  /// For a capture of gatord, which a driver usually outlasts.
  void expect_no_end_of_driver() { expects_end_of_driver_ = false; }
  /// For a stream that its agent has ended, at that offset.
  void finish(std::uint64_t offset);

 private:
  model::AgentModel& model_;
  std::optional<preload::Mark::Kind> open_by_;
  bool expects_end_of_driver_ = true;
};

}  // namespace gatord::ingest
