#include "server/ingest/profiler/network_player.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace gatord::ingest::profiler {
namespace {

/// A profile does not say on which thread it ran.
constexpr std::uint64_t only_thread = 1;

std::uint64_t duration_at(const Times& durations, std::size_t inference) {
  return inference < durations.size() ? static_cast<std::uint64_t>(durations[inference]) : 0;
}

std::uint64_t start_at(const EventTimes& times, std::size_t inference, std::int64_t shift_ns, std::uint64_t otherwise) {
  return inference < times.starts.size() ? static_cast<std::uint64_t>(times.starts[inference] + shift_ns) : otherwise;
}

}  // namespace

NetworkPlayer::NetworkPlayer(const Profile& profile, Index network, model::AgentModel& model, std::uint32_t early)
    : profile_(profile), network_(network), model_(model), early_(early) {
  bool has_queued_work = false;
  for (const Workload& workload : profile.workloads) add_step(workload, has_queued_work);
}

void NetworkPlayer::add_step(const Workload& workload, bool& has_queued_work) {
  const WorkloadLabel& label = workload.label;
  // A copy cannot begin before the GPU has done all that was queued.
  if (label.is_copy && std::exchange(has_queued_work, false)) return steps_.push_back({&workload});
  model::TimelineFigures& timeline = model_.timeline;
  Step step{&workload, workload.has_gpu_kernels(), timeline.add_layer()};
  if (!step.layer) return;
  has_queued_work = has_queued_work || step.is_on_gpu;
  layers_.push_back(&workload);
  timeline.name_layer(*step.layer,
                      label.layer.empty() ? fmt::format("{} #{}", label.kind, layers_.size()) : label.layer);
  timeline.place_layer(*step.layer, network_);
  if (!label.backend.empty()) step.backend = timeline.backend(label.backend);
  timeline.note_host_times(step.backend);
  step.launches.reserve(workload.kernels.size());
  for (const KernelTimes& kernel : workload.kernels)
    step.launches.push_back({place_of({kernel.label.name, label.backend}), &kernel.durations});
  steps_.push_back(std::move(step));
}

std::size_t NetworkPlayer::place_of(KernelKey key) {
  if (const std::size_t limit = model_.limits().max_entities;
      kernels_.size() >= limit && !kernel_places_.contains(key)) {
    model_.findings.add_timeline_limit("kernels", limit, {mock::Gap::Figures::layer_list});
    key = {"(other kernels)", ""};
  }
  const auto [place, is_new] = kernel_places_.try_emplace(key, kernels_.size());
  if (is_new) kernels_.push_back({key.first, key.second});
  return place->second;
}

void NetworkPlayer::play(std::int64_t shift_ns, std::uint64_t& free_ns) {
  const EventTimes& inferences = profile_.inferences;
  for (std::size_t i = 0; i < inferences.durations.size(); ++i) {
    const std::uint64_t number = model_.timeline.begin_inference(network_);
    const std::uint64_t start_ns = start_at(inferences, i, shift_ns, free_ns);
    Progress progress{start_ns};
    for (const Step& step : steps_) play_step(step, i, shift_ns, progress);
    free_ns = start_ns + duration_at(inferences.durations, i);
    model_.timeline.add_inference(network_, {start_ns, free_ns, only_thread, number});
    // What has only the first inference's times must not cost a look in each later one.
    if (i == 0) drop_spent();
  }
}

void NetworkPlayer::drop_spent() {
  std::erase_if(steps_, [](const Step& step) { return step.workload->times.durations.size() == 1; });
  for (Step& step : steps_)
    std::erase_if(step.launches, [](const Launch& launch) { return launch.durations->size() == 1; });
}

void NetworkPlayer::play_step(const Step& step, std::size_t inference, std::int64_t shift_ns, Progress& progress) {
  using Kind = model::Span::Kind;
  const EventTimes& times = step.workload->times;
  const std::uint64_t number = inference + 1;
  std::uint64_t start_ns = start_at(times, inference, shift_ns, progress.host_ns);
  const std::uint64_t host_ns = duration_at(times.durations, inference);
  progress.host_ns = start_ns + host_ns;
  if (!step.layer) {
    static const mock::Lane lane{.name = "waits"};
    waits_.add(host_ns, number, early_);
    return tell({.kind = Kind::wait, .name = "wait for the GPU", .inference = number, .lane = &lane}, start_ns,
                host_ns);
  }
  // The file has no starts of kernels, so they are laid end to end.
  if (step.is_on_gpu) start_ns = std::max(start_ns, progress.gpu_ns);
  std::uint64_t kernels_end_ns = start_ns;
  for (const Launch& launch : step.launches) {
    const std::uint64_t ns = duration_at(*launch.durations, inference);
    if (ns == 0) continue;
    Kernel& kernel = kernels_[launch.kernel];
    kernel.durations.add(ns, number, early_);
    tell({.kind = Kind::kernel,
          .name = kernel.name,
          .backend = kernel.backend,
          .inference = number,
          .parent = model_.timeline.name_of(*step.layer)},
         kernels_end_ns, ns);
    kernels_end_ns += ns;
  }
  if (step.is_on_gpu) progress.gpu_ns = kernels_end_ns;
  model_.timeline.note_workload(*step.layer, step.workload->label.is_copy);
  model_.timeline.add_execution(*step.layer, step.backend,
                                {start_ns, step.is_on_gpu ? kernels_end_ns : progress.host_ns, only_thread, number});
}

void NetworkPlayer::tell(model::Span span, std::uint64_t start_ns, std::uint64_t duration_ns) const {
  if (model_.listener() == nullptr) return;
  span.network = network_;
  span.thread = only_thread;
  span.start_ns = start_ns;
  span.end_ns = start_ns + duration_ns;
  model_.listener()->on_span(span);
}

void NetworkPlayer::describe(mock::Timeline& timeline) const {
  timeline.networks.at(network_ - 1).gpu_waits = waits_.timing();
  double all_ns = 0;
  for (const Kernel& kernel : kernels_) all_ns += static_cast<double>(kernel.durations.total());
  for (const auto& [name, backend, durations] : kernels_) {
    if (durations.count() > 0)
      timeline.kernels.push_back(
          {network_, name, backend, durations.timing(), static_cast<double>(durations.total()) / all_ns});
  }
}

}  // namespace gatord::ingest::profiler
