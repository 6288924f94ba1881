#include "client-sim/agent/library/inference_timer.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "gatord/protocol/detail/clocks.hpp"
#include "gatord/protocol/problem.hpp"

namespace gatord::agent::detail {

InferenceTimer::InferenceTimer(NetworkId id, std::shared_ptr<const Network> network)
    : network_(std::move(network)),
      start_(has_clock() ? read_both(network_->clock) : ClockPair{}),
      record_{id, static_cast<std::uint64_t>(::gettid()), now_ns()} {
  record_.is_usable = network_ != nullptr;
}

void InferenceTimer::begin_layer(std::size_t layer) {
  end_layer();
  const std::uint64_t now = now_ns();
  add({layer, now, now});
  in_layer_ = true;
}

void InferenceTimer::end_layer() {
  if (in_layer_) record_.executions.back().end = now_ns();
  in_layer_ = false;
}

void InferenceTimer::add(InferenceRecord::Execution execution) {
  end_layer();
  if (!network_ || execution.layer >= network_->layers.size()) record_.is_usable = false;
  record_.executions.push_back(execution);
  // The ticks stay in, so that a caller in C, who sees no exception, gets the server's finding.
  if (execution.is_of_device && network_ && !has_clock())
    throw std::invalid_argument("a layer has a device's ticks, and its network was added without a clock");
}

void InferenceTimer::convert_ticks() {
  const ClockConversion conversion(network_->clock, start_, read_both(network_->clock));
  record_.end_ns = record_.start_ns + conversion.duration_ns();
  const auto convert = [&](std::uint64_t ticks) {
    const long double ns = record_.start_ns + conversion.ns_of(ticks);
    return static_cast<std::uint64_t>(std::clamp<long double>(std::round(ns), 0, INT64_MAX));
  };
  for (InferenceRecord::Execution& execution : record_.executions) {
    if (!execution.is_of_device) continue;
    if (conversion.failure())
      record_.wrong_time = conversion.failure();
    else
      execution = {execution.layer, convert(execution.start), convert(execution.end)};
  }
}

InferenceRecord InferenceTimer::finish() {
  end_layer();
  if (has_clock())
    convert_ticks();
  else
    record_.end_ns = now_ns();
  for (const InferenceRecord::Execution& execution : record_.executions) {
    if (!record_.is_usable || record_.wrong_time) break;
    const bool is_inside = protocol::lies_inside({execution.start, execution.end}, {record_.start_ns, record_.end_ns});
    if (execution.start <= execution.end && is_inside) continue;
    record_.wrong_time = fmt::format("the layer {} ran from {} to {}, and its inference from {} to {}",
                                     protocol::excerpt(network_->layers[execution.layer].name), execution.start,
                                     execution.end, record_.start_ns, record_.end_ns);
  }
  return std::move(record_);
}

}  // namespace gatord::agent::detail
