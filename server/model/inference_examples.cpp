#include "server/model/inference_examples.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace gatord::model {
namespace {

/// The first five bits of a time, so that the times of one range are within about 6% of each other.
std::uint64_t range_of(std::uint64_t ns) {
  const auto cut = std::bit_width(ns >> 5);
  return ns >> cut << cut;
}

std::uint64_t distance(std::uint64_t a, std::uint64_t b) { return std::max(a, b) - std::min(a, b); }

/// Says whether the step is that inference's.
bool offer(mock::Inference& inference, std::uint64_t number, const mock::Inference::Step& step) {
  if (inference.number != number) return false;
  if (inference.steps.size() == InferenceExamples::most_steps)
    ++inference.steps_left_out;
  else
    inference.steps.push_back(step);
  return true;
}

}  // namespace

bool InferenceExamples::has_room_for(std::uint32_t network) const {
  return network != 0 && (networks_.size() < most_networks || networks_.contains(network));
}

void InferenceExamples::add_step(std::uint32_t network, std::uint64_t inference, std::uint32_t position,
                                 std::uint64_t start_ns, std::uint64_t end_ns) {
  if (!has_room_for(network)) return;
  const mock::Inference::Step step{position, static_cast<std::int64_t>(start_ns), end_ns - start_ns};
  Network& examples = networks_[network];
  std::vector<Example>& running = examples.running;
  if (std::any_of(running.rbegin(), running.rend(),
                  [&](Example& one) { return offer(one.inference, inference, step); }))
    return;
  if (inference <= examples.last_ended) {
    bool is_late = offer(examples.slowest.inference, inference, step);
    for (auto& [range, example] : examples.kept) is_late |= offer(example.inference, inference, step);
    if (is_late) return;
  }
  if (running.size() == most_running) running.erase(running.begin());
  running.push_back({{.number = inference, .steps = {step}}});
}

void InferenceExamples::add_inference(std::uint32_t network, std::uint64_t inference, std::uint64_t start_ns,
                                      std::uint64_t end_ns, const Durations& all) {
  if (!has_room_for(network)) return;
  Network& examples = networks_[network];
  examples.last_ended = std::max(examples.last_ended, inference);
  Example example{{inference}};
  const auto running =
      std::ranges::find(examples.running, inference, [](const Example& one) { return one.inference.number; });
  if (running != examples.running.end()) {
    example = std::move(*running);
    examples.running.erase(running);
  }
  example.start_ns = start_ns;
  example.inference.duration_ns = end_ns - start_ns;
  if (examples.kept.empty() || example.inference.duration_ns > examples.slowest.inference.duration_ns)
    examples.slowest = example;
  constexpr std::uint64_t median_interval = 32;
  if (all.count() < median_interval || all.count() % median_interval == 0) examples.median_ns = all.percentile(50);
  keep_if_typical(examples, std::move(example));
}

void InferenceExamples::keep_if_typical(Network& network, Example example) {
  const auto from_median = [&](const Example& one) { return distance(one.inference.duration_ns, network.median_ns); };
  auto& kept = network.kept;
  const auto [place, is_new] = kept.try_emplace(range_of(example.inference.duration_ns));
  if (is_new || from_median(example) < from_median(place->second)) place->second = std::move(example);
  if (kept.size() <= most_kept) return;
  // By ratio, since times spread much further above their median than below it.
  const auto last = std::prev(kept.end());
  const auto median = static_cast<double>(network.median_ns);
  kept.erase(median * median > static_cast<double>(kept.begin()->first) * static_cast<double>(last->first)
                 ? kept.begin()
                 : last);
}

void InferenceExamples::describe(std::uint32_t key, mock::Network& network) const {
  const auto found = networks_.find(key);
  if (found == networks_.end() || found->second.kept.empty()) return;
  const auto shown = [](const Example& example) {
    mock::Inference inference = example.inference;
    for (mock::Inference::Step& step : inference.steps)
      step.start_ns = static_cast<std::int64_t>(static_cast<std::uint64_t>(step.start_ns) - example.start_ns);
    std::ranges::stable_sort(inference.steps, {}, &mock::Inference::Step::start_ns);
    return inference;
  };
  const auto& kept = found->second.kept;
  // The slowest that was seen can belong to a load that has since turned out to be another network.
  if (found->second.slowest.inference.duration_ns != network.inferences.max_ns) return;
  network.slowest = shown(found->second.slowest);
  network.typical = shown(std::ranges::min_element(kept, {}, [&](const auto& entry) {
                            return distance(entry.second.inference.duration_ns, network.inferences.p50_ns);
                          })->second);
}

}  // namespace gatord::model
