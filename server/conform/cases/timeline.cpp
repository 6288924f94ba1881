#include <algorithm>

#include <fmt/format.h>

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
  send_switches(probe, PacketKind::deactivate_timeline, times);
  require_quiet(probe, gap, "timeline events", is_event);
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
  return {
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
