#include "server/compare/gate/run.hpp"

namespace gatord::compare {

void InferenceTimes::on_span(const model::Span& span) {
  if (span.kind >= model::Span::Kind::other) return add_other(span);
  Network& network = networks[span.network];
  if (span.inference <= warmup_ || (span.inference - warmup_ - 1) % network.stride != 0) return;
  Inference& inference = network.inferences[span.inference];
  const auto ns = static_cast<double>(span.end_ns - span.start_ns);
  if (span.kind == model::Span::Kind::inference) {
    if (span.has_time) inference.ns = ns;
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
  std::erase_if(network.inferences,
                [&](const auto& entry) { return (entry.first - warmup_ - 1) % network.stride != 0; });
  network.executions = 0;
  for (const auto& entry : network.inferences) network.executions += entry.second.layers.size();
}

void InferenceTimes::add_other(const model::Span& span) {
  const std::string name(span.family);
  Family& family = spans[spans.size() < most_names || spans.contains(name) ? name : "(other names)"];
  if (!span.own_ns) return;  // The gate reports what was withheld.
  const Spans::Time time{static_cast<float>(*span.own_ns), static_cast<float>(span.end_ns - span.start_ns)};
  family.all.add(time, warmup_);
  auto member = family.members.find(span.name);
  if (member == family.members.end()) {
    if (name == span.name || family.members.size() == most_members || members_ == most_names) return;
    member = family.members.try_emplace(std::string(span.name)).first;
    ++members_;
  }
  member->second.add(time, warmup_);
}

void InferenceTimes::Spans::add(Time time, std::uint64_t warmup) {
  has_inner |= time.own_ns < time.whole_ns;
  // Warm-up spans are kept until a later one comes, so that a one-off span such as a load still has a time.
  ++count;
  if (count == warmup + 1) times.clear();
  if (count > warmup && (count - warmup - 1) % stride != 0) return;
  times.push_back(time);
  if (times.size() < most_kept) return;
  for (std::size_t i = 0; i < most_kept / 2; ++i) times[i] = times[2 * i];
  times.resize(most_kept / 2);
  if (count > warmup) stride *= 2;
}

}  // namespace gatord::compare
