#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "gatord/protocol/metadata.hpp"
#include "gatord/protocol/timeline_builder.hpp"
#include "server/model/events.hpp"

namespace gatord::report {

/// Makes the packets of a pipe agent from the spans of a profile, where each inference comes after its layers.
class SpanTimeline {
 public:
  explicit SpanTimeline(const protocol::Metadata& metadata);

  void add(const model::Span& span);
  /// Those since the last call.
  protocol::Buffer take_packets();

 private:
  struct Execution {
    protocol::Guid workload;
    std::uint64_t start_ns;
    std::uint64_t end_ns;
  };

  protocol::Guid network_of(const model::Span& span);

  protocol::TimelineBuilder builder_;
  protocol::Buffer packets_;
  std::map<std::uint32_t, protocol::Guid> networks_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, protocol::Guid> workloads_;  ///< By network and position.
  std::vector<Execution> executions_;
};

}  // namespace gatord::report
