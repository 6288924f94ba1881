#include "server/report/export/apc/span_timeline.hpp"

#include <utility>

namespace gatord::report {

SpanTimeline::SpanTimeline(const protocol::Metadata& metadata) {
  protocol::Writer out(packets_);
  encode(out, metadata);
  builder_.send_declarations();
  builder_.send_well_known_labels();
}

protocol::Guid SpanTimeline::network_of(const model::Span& span) {
  const auto [network, is_new] = networks_.try_emplace(span.network, builder_.new_guid());
  if (is_new) builder_.declare_network(network->second);
  return network->second;
}

void SpanTimeline::add(const model::Span& span) {
  if (span.kind == model::Span::Kind::layer) {
    const auto [workload, is_new] = workloads_.try_emplace({span.network, span.position}, builder_.new_guid());
    if (is_new) {
      const protocol::Guid layer = builder_.new_guid();
      builder_.declare_layer(layer, network_of(span), span.name);
      builder_.declare_workload(workload->second, layer, span.backend.empty() ? "host" : span.backend);
    }
    executions_.push_back({workload->second, span.start_ns, span.end_ns});
  }
  if (span.kind != model::Span::Kind::inference) return;
  const protocol::Guid inference = builder_.begin_inference(network_of(span), span.start_ns, span.thread);
  for (const auto& [workload, start_ns, end_ns] : std::exchange(executions_, {}))
    builder_.end(builder_.begin_execution(workload, inference, start_ns, span.thread), end_ns, span.thread);
  builder_.end(inference, span.end_ns, span.thread);
}

protocol::Buffer SpanTimeline::take_packets() {
  builder_.flush(packets_);
  return std::exchange(packets_, {});
}

}  // namespace gatord::report
