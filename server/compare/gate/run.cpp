#include "server/compare/gate/run.hpp"

#include "support/text/text.hpp"

namespace gatord::compare {

void InferenceTimes::on_span(const model::Span& span) {
  if (span.kind >= model::Span::Kind::other) return add_other(span);
  Network& network = networks[span.network];
  if (span.inference <= warmup_ || (span.inference - warmup_ - 1) % network.stride != 0) return;
  Inference& inference = network.inferences[span.inference];
  const auto ns = static_cast<double>(span.end_ns - span.start_ns);
  if (span.kind == model::Span::Kind::inference) {
    inference.ns = ns;
  } else if (!inference.layers.empty() && inference.layers.back().first == span.position) {
    inference.layers.back().second += static_cast<float>(ns);
  } else if (inference.layers.size() < most_executions) {
    inference.layers.emplace_back(span.position, static_cast<float>(ns));
    ++network.executions;
  }
  if (network.inferences.size() <= most_kept &&
      (network.executions <= most_executions || network.inferences.size() == 1))
    return;
  network.stride *= 2;
  std::erase_if(network.inferences, [&](const auto& entry) {
    const bool goes = (entry.first - warmup_ - 1) % network.stride != 0;
    if (goes) network.executions -= entry.second.layers.size();
    return goes;
  });
}

void InferenceTimes::add_other(const model::Span& span) {
  const std::string name = support::without_numbers(span.name);
  Spans& kept = spans[spans.size() < most_names || spans.contains(name) ? name : "(other names)"];
  // What happens only once, such as a load, is no warm-up for anything.
  if (++kept.count == warmup_ + std::uint64_t{1}) kept.ns.clear();
  if (kept.count > warmup_ && (kept.count - warmup_ - 1) % kept.stride != 0) return;
  kept.ns.push_back(static_cast<float>(span.end_ns - span.start_ns));
  if (kept.ns.size() < most_kept) return;
  for (std::size_t i = 0; i < most_kept / 2; ++i) kept.ns[i] = kept.ns[2 * i];
  kept.ns.resize(most_kept / 2);
  if (kept.count > warmup_) kept.stride *= 2;
}

}  // namespace gatord::compare
