#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/model/durations.hpp"
#include "server/report/text/text.hpp"
#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::report {
namespace {

using support::counted;

/// Of the time of the inferences.
constexpr double noticeable_share = 0.05;

/// Of the agents that the library has marked. Each network's first inference is left out, since that one also allocates
/// memory between its layers.
struct InferenceTime {
  double total_ns = 0;
  double between_layers_ns = 0;  ///< There, Arm NN does nothing but write its timeline.
};

double total_after_first_inference(const mock::Timing& timing) {
  const std::optional<model::Durations> later = timing.durations ? timing.durations->after(1) : std::nullopt;
  return later ? static_cast<double>(later->total()) : 0;
}

InferenceTime inference_time(const mock::Snapshot& snapshot) {
  InferenceTime time;
  for (const auto& agent : snapshot.agents) {
    const mock::Timeline& timeline = agent->timeline;
    const bool has_every_layer = agent->gaps.empty() && timeline.unattributed_executions == 0;
    // A network that is loaded again has further first inferences, which cannot be left out.
    const bool has_reloads = std::ranges::any_of(timeline.networks, [](const auto& one) { return one.loads > 1; });
    if (!agent->preparation || !has_every_layer || has_reloads) continue;
    for (const mock::Network& network : timeline.networks) {
      time.total_ns += total_after_first_inference(network.inferences);
      time.between_layers_ns += total_after_first_inference(network.inferences);
    }
    for (const mock::Layer& layer : timeline.layers)
      time.between_layers_ns -= total_after_first_inference(layer.executions);
  }
  return time;
}

std::string cost_text(const model::PreloadFigures& figures, const mock::Snapshot& snapshot, const Terminal& terminal) {
  const InferenceTime time = inference_time(snapshot);
  double all_inferences_ns = 0;
  for (const auto& agent : snapshot.agents)
    all_inferences_ns += static_cast<double>(agent->timeline.inferences.total_ns);
  const auto waited_ns = static_cast<double>(figures.waited_ns);
  std::string lines;
  if (time.between_layers_ns > noticeable_share * time.total_ns) {
    lines += terminal.paragraph(
        fmt::format("Arm NN spent {} of the inferences' time between their layers, where it writes its timeline. "
                    "Layers this short run noticeably faster without profiling.",
                    support::format_percent(time.between_layers_ns, time.total_ns)),
        2);
  }
  if (waited_ns > noticeable_share * all_inferences_ns) {
    lines += terminal.paragraph(
        fmt::format("The waits took {}, beside {} of inferences. A wait between two inferences is in none of the "
                    "times above, but the application's own clock sees it.",
                    support::format_ns(waited_ns), support::format_ns(all_inferences_ns)),
        2);
  }
  return lines.empty() ? "" : terminal.title("Profiling took a noticeable part of the run") + lines;
}

std::string preload_title(const model::PreloadFigures& figures) {
  if (figures.only_watched) return "Preload: the library only watched, since the command file injects a fault";
  if (figures.finished_runtimes < figures.runtimes)
    return "Preload: a runtime did not end in order, so its waits for send buffers are not known";
  if (figures.waits == 0) return "Preload: the application never waited for a send buffer";
  return fmt::format("Preload: the application waited {} for send buffers", support::format_ns(figures.waited_ns));
}

std::string changes_text(const model::PreloadFigures& figures) {
  std::vector<std::string> changes;
  const auto add = [&](std::uint64_t runtimes, const char* change) {
    if (runtimes == 0) return;
    changes.push_back(figures.runtimes == 1 ? change : fmt::format("{} in {}", change, counted(runtimes, "runtime")));
  };
  add(figures.turned_profiling_on, "turned profiling on");
  add(figures.turned_timeline_on, "turned the timeline on");
  add(figures.turned_file_only_off, "turned m_FileOnly off");
  return changes.empty() ? "It changed none of the application's options."
                         : fmt::format("It {}.", fmt::join(changes, " and "));
}

}  // namespace

std::string preload_text(const model::PreloadFigures& figures, const mock::Snapshot& snapshot,
                         const Terminal& terminal) {
  std::string out = terminal.title(preload_title(figures));
  if (figures.waits > 0) {
    out += terminal.paragraph(
        fmt::format("{} for a send buffer, the longest {}. A wait can fall inside the time of a layer or an inference.",
                    counted(figures.waits, "wait"), support::format_ns(figures.longest_wait_ns)),
        2);
  }
  out += terminal.paragraph(changes_text(figures), 2);
  if (figures.only_watched)
    out += terminal.paragraph("Arm NN dropped " + counted(figures.dropped_packets, "packet") + '.', 2);
  return out + cost_text(figures, snapshot, terminal);
}

}  // namespace gatord::report
