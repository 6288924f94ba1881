#include "server/ingest/profiler/reader.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include <fmt/format.h>

#include "server/ingest/profiler/console.hpp"
#include "server/ingest/profiler/network_player.hpp"
#include "server/ingest/profiler/parser.hpp"
#include "support/error.hpp"
#include "support/files/file_kind.hpp"
#include "support/text/text.hpp"

namespace gatord::ingest {
namespace profiler {
namespace {

using protocol::Code;
using Figures = mock::Gap::Figures;

/// The profiles of one file.
class FileReader {
 public:
  explicit FileReader(const model::Options& options)
      : model_(options), early_(std::max(options.warmup, model::Durations::usual_early_inferences)) {}

  std::optional<mock::Agent> read(support::InputFile& file, const Conclude& conclude) {
    while (console_.find_profile(file)) add_object(file);
    if (console_.line_of_fragment != 0)
      throw support::Error(
          fmt::format("line {}: here are the profiler's measurements, but no \"ArmNN\" object has begun. The start of "
                      "the profile is missing",
                      console_.line_of_fragment));
    if (held_.empty() && console_.line_of_tables != 0)
      throw support::Error(
          fmt::format("line {}: these are the text tables of AnalyzeEventsAndWriteResults, which cannot be read. Write "
                      "the JSON, with IProfiler::Print or ExecuteNetwork -e",
                      console_.line_of_tables));
    if (held_.empty()) return std::nullopt;
    if (console_.ends_in_profile) report_cut(file);
    model_.stream.bytes = file.offset();
    return describe(conclude);
  }

 private:
  struct Held {
    Profile profile;
    std::uint64_t offset;
    std::size_t bytes;
  };

  void add_object(support::InputFile& file) {
    const std::uint64_t offset = file.offset();
    const std::uint64_t line = console_.line;
    const Object object = parse_object(file, console_.line, most_held_bytes - held_bytes_);
    Held held{{}, offset, object.bytes};
    if (const support::Failure failure = support::failure_of([&] { held.profile = profile_of(object.armnn); }))
      throw support::Error(fmt::format("in the profile that begins on line {}, {}", line, *failure));
    if (!object.armnn.is_whole) report_cut(file);
    ++model_.stream.packets;
    held_bytes_ += held.bytes;
    hold(std::move(held));
  }

  void report_cut(const support::InputFile& file) {
    model_.findings.add_loss({Code::cut_file, file.offset(), "end of the file",
                              fmt::format("one inside the JSON, on line {}", console_.line), "one after it"},
                             {Figures::inferences, Figures::layers});
  }

  /// A profiler prints all that it has seen each time, and ExecuteNetwork can print it after every inference.
  void hold(Held held) {
    const Profile& profile = held.profile;
    const Times& first = (profile.loading.durations.empty() ? profile.inferences : profile.loading).durations;
    std::size_t& latest = by_first_time_.try_emplace(first.empty() ? -1 : first.front(), held_.size()).first->second;
    if (latest < held_.size() && profile.repeats(held_[latest].profile)) {
      held_bytes_ -= held_[latest].bytes;
      held_[latest] = std::move(held);
      ++repeats_;
      return;
    }
    latest = held_.size();
    held_.push_back(std::move(held));
  }

  /// What makes every start 0 or more.
  [[nodiscard]] std::int64_t shift_ns() const {
    std::int64_t earliest = 0;
    const auto include = [&](const EventTimes& times) {
      for (const std::int64_t start : times.starts) earliest = std::min(earliest, start);
    };
    for (const Held& held : held_) {
      include(held.profile.inferences);
      for (const Workload& workload : held.profile.workloads) include(workload.times);
    }
    return -earliest;
  }

  /// The log and the JSON time the same calls, so the one with more of them counts.
  void add_step_times(EventTimes Profile::*step, model::Durations model::PreparationTimes::*calls) {
    model::Durations& durations = *model_.preparation.*calls;
    for (const Held& held : held_) {
      for (const std::int64_t ns : (held.profile.*step).durations) durations.add(static_cast<std::uint64_t>(ns));
    }
    if (durations.count() < (console_.times.*calls).count()) durations = console_.times.*calls;
  }

  void add_findings(const Held& held) {
    const Profile& profile = held.profile;
    if (profile.inferences.durations.empty()) {
      model_.findings.add_earlier({Code::no_inference, held.offset, "inference_measurements", "none", "one or more"});
      for (const Figures figures : {Figures::inferences, Figures::layer_list})
        model_.findings.add_gap({figures, "inferences can have run that the profiler did not see (no-inference)"});
    }
    if (!profile.uneven_event.empty())
      model_.findings.add_loss({Code::uneven_profile, held.offset, "values in the profile",
                                "another number in " + protocol::excerpt(profile.uneven_event),
                                fmt::format("{}, one for each inference", profile.inferences.durations.size())},
                               {Figures::layers});
  }

  mock::Agent describe(const Conclude& conclude) {
    model_.speak_other_protocol(mock::Protocol::profiler);
    model_.stream.timeline_packets = model_.stream.packets;
    const auto has_gpu_times = [](const Held& held) {
      return std::ranges::any_of(held.profile.workloads, &Workload::has_gpu_kernels);
    };
    const auto lacks_gpu_times = [&](const Held& held) {
      const auto is_on_gpu = [](const Workload& workload) { return workload.label.backend.starts_with("Gpu"); };
      return std::ranges::any_of(held.profile.workloads, is_on_gpu) && !has_gpu_times(held);
    };
    const bool times_gpu = std::ranges::any_of(held_, has_gpu_times) && std::ranges::none_of(held_, lacks_gpu_times);
    model_.set_metadata({.info = "ArmNN",
                         .hardware_version = times_gpu ? model::gpu_with_kernel_times : "",
                         .software_version = console_.version,
                         .process_name = "profile"});
    model_.preparation = std::make_unique<model::PreparationTimes>();
    add_step_times(&Profile::optimizing, &model::PreparationTimes::optimizing);
    add_step_times(&Profile::loading, &model::PreparationTimes::loading);
    const std::int64_t shift = shift_ns();
    std::uint64_t free_ns = 0;
    std::deque<NetworkPlayer> networks;
    for (const Held& held : held_) {
      model_.findings.enter_packet(held.offset);
      add_findings(held);
      const auto network = model_.timeline.add_network();
      if (network) networks.emplace_back(held.profile, *network, model_, early_).play(shift, free_ns);
    }
    model_.finish();
    mock::Agent agent = conclude(model_);
    for (mock::Layer& layer : agent.timeline.layers)
      layer.details = networks.at(layer.network - 1).details_at(layer.position);
    for (const NetworkPlayer& network : networks) network.describe(agent.timeline);
    if (console_.line_of_tables != 0) agent.remarks.emplace_back("Passed over: the profiler's text tables");
    if (repeats_ > 0)
      agent.remarks.push_back(
          fmt::format("Passed over: {} that a later one repeats", support::counted(repeats_, "profile")));
    return agent;
  }

  model::AgentModel model_;
  std::uint32_t early_;
  Console console_;
  std::vector<Held> held_;
  std::size_t held_bytes_ = 0;
  std::map<std::int64_t, std::size_t> by_first_time_;
  std::uint64_t repeats_ = 0;
};

}  // namespace
}  // namespace profiler

bool may_hold_profile(support::InputFile& file) {
  const std::string_view start =
      protocol::as_text(file.peek(support::file_kind_bytes)).substr(0, support::file_kind_bytes);
  return !start.empty() && start.find('\0') == std::string_view::npos;
}

std::optional<mock::Agent> read_profile(support::InputFile& file, const model::Options& options,
                                        const Conclude& conclude) {
  std::optional<mock::Agent> agent;
  if (const support::Failure failure =
          support::failure_of([&] { agent = profiler::FileReader(options).read(file, conclude); }))
    throw support::Error(file.name() + ": " + *failure);
  return agent;
}

ProfileTraces find_profile_traces(support::InputFile& file) {
  if (!may_hold_profile(file)) return ProfileTraces::none;
  profiler::Console console;
  if (console.find_profile(file) || console.line_of_fragment != 0) return ProfileTraces::json;
  const bool has_run = console.ends_in_profile || console.line_of_tables != 0 || !console.version.empty();
  return has_run ? ProfileTraces::other_output : ProfileTraces::none;
}

}  // namespace gatord::ingest
