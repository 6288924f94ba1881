#include "server/ingest/profiler/profile.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "gatord/protocol/problem.hpp"
#include "server/ingest/profiler/graph.hpp"
#include "support/error.hpp"
#include "support/text/units.hpp"

namespace gatord::ingest::profiler {
namespace {

/// Eleven days for a duration, and ninety years for a start. Their sums fit in 64 bits.
constexpr std::int64_t longest_ns = 1'000'000'000'000'000;
constexpr std::int64_t latest_ns = 3000 * longest_ns;

[[noreturn]] void refuse(const Node& node, std::string_view why) {
  throw support::Error(fmt::format("{} {}", protocol::excerpt(node.key), why));
}

/// Empty for a measurement that is missing or cut.
Times times_of(const Node* node) {
  if (node == nullptr || !node->raw || (!node->is_whole && node->children.empty())) return {};
  const auto unit = support::parse_time_unit(node->text("unit"));
  if (!unit)
    refuse(*node, fmt::format("has the unit {}, which is no unit of time", protocol::excerpt(node->text("unit"))));
  Times times;
  times.reserve(node->raw->size());
  for (const double value : *node->raw) {
    const long double ns = static_cast<long double>(value) * unit->count();
    if (std::fabs(ns) > latest_ns) refuse(*node, fmt::format("has the time {}, which is more than 90 years", value));
    times.push_back(std::llround(ns));
  }
  return times;
}

void require_durations(const Node& event, const Times& durations) {
  if (std::ranges::any_of(durations, [](std::int64_t ns) { return ns < 0 || ns > longest_ns; }))
    refuse(event, "has a duration that is negative, or more than 11 days");
}

/// Some kernels run only in the first inference, to prepare weights. Old releases then write the values of each later
/// inference into the first lists, so that the last lists stay short. This moves them to where they belong.
void mend_shift(std::vector<Times*> lists, std::size_t inferences) {
  const auto first_short = std::ranges::find_if(lists, [&](const Times* list) { return list->size() != inferences; });
  const auto whole = static_cast<std::size_t>(first_short - lists.begin());
  const std::size_t shift = lists.size() - whole;
  if (shift == 0 || whole < 3 ||
      !std::all_of(first_short, lists.end(), [](const Times* list) { return list->size() == 1; }))
    return;
  for (std::size_t i = 1; i < inferences; ++i) {
    const std::int64_t duration = (*lists[whole - 3])[i];
    constexpr std::int64_t rounding_ns = 1000;
    if (std::abs((*lists[whole - 1])[i] - (*lists[whole - 2])[i] - duration) > rounding_ns) return;
  }
  for (std::size_t from = whole; from-- > 0;) {
    lists[from + shift]->insert(lists[from + shift]->end(), lists[from]->begin() + 1, lists[from]->end());
    lists[from]->resize(1);
  }
}

class ProfileReader {
 public:
  Profile read(const Node& armnn) && {
    if (const Node* graph = armnn.child("Graph")) {
      for (const Node& entry : graph->children) {
        if (entry.is_whole) graph_.emplace(entry.text("GUID"), &entry);
      }
    }
    profile_.optimizing = times_of_step(armnn.child("optimize_measurements"));
    profile_.loading = times_of_step(armnn.child("loaded_network_measurements"));
    const Node* inferences = armnn.child("inference_measurements");
    if (inferences == nullptr) return std::move(profile_);
    profile_.inferences = times_of_step(inferences);
    const Node* execute = inferences->child("Execute");
    if (execute == nullptr) execute = inferences->child("layer_measurements");
    if (profile_.inferences.durations.empty() && execute != nullptr)
      refuse(*inferences, "has layers, and no \"Wall clock time\"");
    if (execute == nullptr && !profile_.inferences.durations.empty() && inferences->is_whole)
      refuse(*inferences, "has neither \"Execute\" nor \"layer_measurements\"");
    if (execute != nullptr) add_workloads(*execute);
    return std::move(profile_);
  }

 private:
  /// In the oldest form, an event is its own measurement.
  static EventTimes times_of_event(const Node& event) {
    return {times_of(event.raw ? &event : event.child("Wall clock time")),
            times_of(event.child("Wall clock time (Start)"))};
  }

  static EventTimes times_of_step(const Node* step) {
    if (step == nullptr) return {};
    EventTimes times = times_of_event(*step);
    require_durations(*step, times.durations);
    return times;
  }

  void add_workloads(const Node& execute) {
    for (const Node& event : execute.children) {
      const bool is_measurement = event.label().starts_with("Wall clock time") || parse_kernel_label(event.label());
      if (!event.is_whole || is_measurement || event.text("type") == "Measurement" ||
          event.label() == "Working Memory Allocation")
        continue;
      Workload& workload = profile_.workloads.emplace_back(workload_of(event));
      mock::LayerDetails details{workload.label.kind};
      if (const auto entry = graph_.find(event.text("GUID")); entry != graph_.end() && !entry->first.empty()) {
        add_graph_entry(*entry->second, details);
        graph_.erase(entry);
      }
      workload.details = std::make_shared<const mock::LayerDetails>(std::move(details));
    }
  }

  /// An event's timer also sees the kernels of the events inside it, so those count only if it has none.
  static void add_kernels(const Node& event, std::vector<KernelTimes>& kernels) {
    const std::size_t earlier = kernels.size();
    for (const Node& node : event.children) {
      if (auto label = parse_kernel_label(node.label())) kernels.push_back({std::move(*label), times_of(&node)});
    }
    if (kernels.size() > earlier) return;
    for (const Node& inner : event.children) add_kernels(inner, kernels);
  }

  Workload workload_of(const Node& event) {
    const std::size_t inferences = profile_.inferences.durations.size();
    Workload workload{event.key, parse_workload_label(event.label()), times_of_event(event)};
    auto& [durations, starts] = workload.times;
    if (durations.empty()) refuse(event, "has no \"Wall clock time\"");
    add_kernels(event, workload.kernels);
    Times stops = times_of(event.child("Wall clock time (Stop)"));
    std::vector<Times*> lists;
    lists.reserve(workload.kernels.size() + 3);
    for (KernelTimes& kernel : workload.kernels) lists.push_back(&kernel.durations);
    lists.insert(lists.end(), {&durations, &starts, &stops});
    mend_shift(lists, inferences);

    bool is_even = durations.size() == inferences && (stops.empty() || stops.size() == inferences);
    for (const KernelTimes& kernel : workload.kernels)
      is_even = is_even && (kernel.durations.size() == inferences || kernel.durations.size() == 1);
    if (!is_even) {
      if (profile_.uneven_event.empty()) profile_.uneven_event = event.key;
      // Only the first inference is sure to be under the right names.
      for (Times* list : lists) list->resize(std::min<std::size_t>(list->size(), 1));
    }
    require_durations(event, durations);
    for (const KernelTimes& kernel : workload.kernels) require_durations(event, kernel.durations);
    return workload;
  }

  Profile profile_;
  std::map<std::string_view, const Node*> graph_;  ///< By GUID.
};

bool begins_with(const Times& later, const Times& earlier) {
  return later.size() >= earlier.size() && std::equal(earlier.begin(), earlier.end(), later.begin());
}

bool begins_with(const EventTimes& later, const EventTimes& earlier) {
  return begins_with(later.durations, earlier.durations) && begins_with(later.starts, earlier.starts);
}

}  // namespace

bool Workload::has_gpu_kernels() const {
  return std::ranges::any_of(kernels, [](const KernelTimes& kernel) { return kernel.label.is_on_gpu; });
}

bool Profile::repeats(const Profile& earlier) const {
  if (!begins_with(loading, earlier.loading) || !begins_with(inferences, earlier.inferences)) return false;
  if (earlier.inferences.durations.empty()) return !earlier.loading.durations.empty();
  return std::ranges::equal(workloads, earlier.workloads, [](const Workload& now, const Workload& before) {
    return now.key == before.key && now.times.durations.front() == before.times.durations.front();
  });
}

Profile profile_of(const Node& armnn) { return ProfileReader().read(armnn); }

}  // namespace gatord::ingest::profiler
