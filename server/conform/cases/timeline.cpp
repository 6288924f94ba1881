#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/conform/case.hpp"
#include "server/conform/steps.hpp"

namespace gatord::conform {
namespace {

using namespace std::chrono_literals;
using protocol::PacketKind;

bool is_timeline(const Message& message) {
  return message.kind == PacketKind::timeline_declarations || message.kind == PacketKind::timeline_messages;
}

bool is_event(const Message& message) { return message.has_events; }

void send_switches(Probe& probe, PacketKind kind, int times) {
  for (int i = 0; i < times; ++i) probe.send(kind);
  synchronize(probe);
}

/// Turns the timeline on, and skips the case if the agent has none.
void require_timeline(Probe& probe) {
  send_switches(probe, PacketKind::activate_timeline, 1);
  if (probe.model().stream.timeline_packets == 0 && !probe.find(0, 500ms, is_timeline))
    throw Skipped("the agent sends no timeline");
}

/// About how long the agent's events are apart, if they keep coming.
std::optional<Duration> gap_between_events(Probe& probe) {
  constexpr Duration longest_gap = 1500ms;
  constexpr Duration shortest_gap = 20ms;
  if (!probe.find(probe.mark(), longest_gap, is_event)) return std::nullopt;
  const Time first = probe.link().now();
  // The events of one inference come together.
  probe.listen(shortest_gap);
  if (!probe.find(probe.mark(), longest_gap, is_event)) return std::nullopt;
  return std::min<Duration>(probe.link().now() - first, longest_gap);
}

Duration require_events(Probe& probe) {
  require_timeline(probe);
  if (const auto gap = gap_between_events(probe)) return *gap;
  throw Skipped("the agent sends no events while its timeline is on; keep it busy with inferences");
}

void switch_off(Probe& probe, Duration gap, int times) {
  for (int i = 0; i < times; ++i) probe.send(PacketKind::deactivate_timeline);
  for (int round = 0; round < quiet_rounds; ++round) {
    synchronize(probe);
    require_quiet(probe, gap, "timeline events", is_event);
  }
}

void switch_on(Probe& probe, Duration gap, int times) {
  send_switches(probe, PacketKind::activate_timeline, times);
  probe.require(probe.mark(), "timeline events after the activation", is_event, 2 * gap);
}

void falls_silent(Probe& probe) {
  switch_off(probe, require_events(probe), 1);
  synchronize(probe);
}

void resumes(Probe& probe) {
  const Duration gap = require_events(probe);
  send_switches(probe, PacketKind::deactivate_timeline, 1);
  probe.listen(200ms);
  switch_on(probe, gap, 1);
}

void takes_repeated_switches(Probe& probe) {
  const Duration gap = require_events(probe);
  switch_off(probe, gap, 2);
  switch_on(probe, gap, 1);
  switch_on(probe, gap, 1);
  switch_on(probe, gap, 2);
  switch_off(probe, gap, 1);
}

void describes_itself_again(Probe& probe) {
  require_timeline(probe);
  send_switches(probe, PacketKind::deactivate_timeline, 1);
  const Probe::Mark at = probe.require(probe.send(PacketKind::activate_timeline), "the timeline declarations again",
                                       PacketKind::timeline_declarations);
  probe.require(at, "labels after the declarations", PacketKind::timeline_messages);
}

/// Requires that a count in the agent's figures rises while events come.
void require_more(Probe& probe, Duration gap, const char* expected, std::uint64_t (*count)(const mock::Timeline&)) {
  const auto now = [&] { return count(probe.model().snapshot().timeline); };
  const std::uint64_t before = now();
  for (Duration waited{}; now() == before; waited += gap) {
    if (waited > probe.timeout()) throw Failed(expected, "events that make none; `dump` of a recording shows why");
    probe.listen(gap);
  }
}

void makes_spans(Probe& probe) {
  require_more(probe, require_events(probe), "an inference or another span with a start and an end",
               [](const mock::Timeline& timeline) {
                 std::uint64_t count = timeline.inferences.count;
                 for (const mock::NamedTiming& span : timeline.other_spans) count += span.timing.count;
                 return count;
               });
  const mock::Agent agent = probe.model().snapshot();
  if (const mock::Finding* finding = agent.find_finding("end-before-start"))
    throw Failed("spans that end after they start", finding->message());
}

void runs_layers(Probe& probe) {
  const Duration gap = require_events(probe);
  if (probe.model().timeline.layer_count() == 0) throw Skipped("the agent describes no layers");
  require_more(probe, gap, "an execution of a layer", [](const mock::Timeline& timeline) {
    std::uint64_t count = 0;
    for (const mock::Layer& layer : timeline.layers) count += layer.executions.count;
    return count;
  });
}

Message next_event(Probe& probe, Duration gap) {
  return probe.message(probe.require(probe.mark(), "a timeline event", is_event, 2 * gap));
}

void events_count_nanoseconds(Probe& probe) {
  const Duration gap = require_events(probe);
  // Events are sent some time after they happen, and a backend can mix in a clock of its own.
  for (Duration pause = 200ms;; pause *= 2) {
    const Message first = next_event(probe, gap);
    probe.listen(pause);
    const Message last = next_event(probe, gap);
    const Duration passed = last.time - first.time;
    const Duration stamped(static_cast<Duration::rep>(last.number - first.number));
    if (stamped > passed / 3 && stamped < passed * 3) return;
    if (pause > 1s)
      throw Failed(
          fmt::format("timestamps that advance by about {} in {}", passed.count(), support::format_duration(passed)),
          fmt::format("an advance of {}", stamped.count()));
  }
}

void events_are_on_raw_clock(Probe& probe) {
  constexpr std::uint64_t tolerance_ns = 5'000'000'000;
  const std::optional<std::uint64_t> before = probe.link().agent_clock_ns();
  if (!before) throw Skipped("the agent may be on another machine");
  const std::uint64_t timestamp = next_event(probe, require_events(probe)).number;
  const std::uint64_t after = probe.link().agent_clock_ns().value_or(0);
  if (timestamp + tolerance_ns < *before || timestamp > after + tolerance_ns)
    throw Failed(fmt::format("a timestamp near {}", after), std::to_string(timestamp));
}

void layers_lie_inside(Probe& probe) {
  const Duration gap = require_events(probe);
  if (probe.model().timeline.layer_count() == 0) throw Skipped("the agent describes no layers");
  // A wrong rate takes a while to show, and the server names the mistake after a second of it.
  probe.listen(1200ms + 2 * gap);
  std::vector<std::string> seen;
  for (const mock::Finding& finding : probe.model().findings.list()) {
    const protocol::Problem& problem = finding.problem;
    const bool is_excused = !probe.model().stream.release.empty();
    if (problem.code == protocol::Code::wrong_clock ||
        (problem.code == protocol::Code::asynchronous_inference && !is_excused))
      seen.push_back(fmt::format("as the {}, {}", problem.field, problem.seen));
  }
  if (!seen.empty())
    throw Failed("layers inside their inference, on its clock", fmt::format("{}", fmt::join(seen, "; ")));
}

/// Ticks that get an offset in each inference, and no scale, stay inside it. Only their shortness shows them.
void layers_fill_inferences(Probe& probe) {
  const Duration gap = require_events(probe);
  if (probe.model().timeline.layer_count() == 0) throw Skipped("the agent describes no layers");
  probe.listen(2 * gap);
  const mock::Timeline timeline = probe.model().snapshot().timeline;
  std::vector<double> layers_ns(timeline.networks.size() + 1);
  for (const mock::Layer& layer : timeline.layers)
    layers_ns[layer.network] += static_cast<double>(layer.executions.total_ns);
  // A short inference can be mostly the host's work. A busy machine stretches the others, but hardly the quickest.
  constexpr std::uint64_t shortest_ns = 1'000'000;
  for (const mock::Network& network : timeline.networks) {
    const mock::Timing& inferences = network.inferences;
    if (inferences.min_ns < shortest_ns || layers_ns[network.number] == 0) continue;
    const double mean_ns = layers_ns[network.number] / static_cast<double>(inferences.count);
    if (10 * mean_ns < static_cast<double>(inferences.min_ns))
      throw Failed("layers that take a tenth of their inference or more",
                   fmt::format("{} of at least {}, which suggests lengths in ticks, and not in nanoseconds",
                               support::format_ns(mean_ns), support::format_ns(inferences.min_ns)));
  }
}

void leaves_captures_alone(Probe& probe) {
  Echo echo = start_captures(probe, usual_period_us, selectable_uids(probe));
  for (const PacketKind kind : {PacketKind::deactivate_timeline, PacketKind::activate_timeline}) {
    probe.send(kind);
    probe.listen(100ms);
    echo.next = probe.mark();
    await_captures(probe, echo, echo.selection.uids.front(), 4);
  }
}

}  // namespace

std::vector<Case> timeline_cases() {
  const std::vector<std::string_view> needs_layers{"handshake.directory", "selection.answered", "timeline.layers"};
  return {
      {"timeline.spans", Level::must,
       "The timeline's events make inferences or other spans, which end after they start.", makes_spans, needs_echoes},
      {"timeline.layers", Level::must, "Executions belong to the workloads of layers that were described.", runs_layers,
       needs_echoes},
      {"timeline.nanoseconds", Level::must, "The timestamps of events count nanoseconds.", events_count_nanoseconds,
       needs_echoes},
      {"timeline.clock", Level::should, "The timestamps of events are on CLOCK_MONOTONIC_RAW.", events_are_on_raw_clock,
       needs_echoes},
      {"timeline.layer-clock", Level::must,
       "Layers have the scale and the offset of their inference's clock, and lie inside it.", layers_lie_inside,
       needs_layers},
      {"timeline.layer-scale", Level::should,
       "Together, the layers take at least a tenth of an inference of 1 ms or more.", layers_fill_inferences,
       needs_layers},
      {"timeline.deactivate", Level::must, "A deactivation stops the timeline's events.", falls_silent, needs_echoes},
      {"timeline.activate", Level::must, "An activation starts them again.", resumes, needs_echoes},
      {"timeline.repeated",
       Level::must,
       "A switch that is repeated changes nothing.",
       takes_repeated_switches,
       {"handshake.directory", "selection.answered", "timeline.deactivate", "timeline.activate"}},
      {"timeline.describe", Level::should, "An activation brings the declarations and labels again.",
       describes_itself_again, needs_echoes},
      {"timeline.independent", Level::must,
       "The switches do not disturb the captures, even in an agent without a timeline.", leaves_captures_alone,
       needs_captures},
  };
}

}  // namespace gatord::conform
