#include "server/conform/case.hpp"
#include "server/conform/steps.hpp"

namespace gatord::conform {
namespace {

using namespace std::chrono_literals;
using protocol::PacketKind;

bool has_counters(const Probe& probe) { return !probe.directory().counters().empty(); }

/// Waits for the echoes of several selections that were sent together, and gives the last.
Echo await_echoes(Probe& probe, Probe::Mark from, int count) {
  Echo echo = await_echo(probe, from);
  for (int i = 1; i < count; ++i) echo = await_echo(probe, echo.next);
  return echo;
}

void holds_gatords_conversation(Probe& probe) {
  probe.await_metadata();
  // gatord does not wait for the directory, nor for any echo.
  const Probe::Mark from = probe.acknowledged() ? probe.mark() : probe.send(PacketKind::acknowledgement);
  for (const PacketKind kind : protocol::gatord_stops) probe.send(kind);
  probe.send(PacketKind::activate_timeline);
  probe.send(PacketKind::periodic_selection);
  probe.acknowledge();
  if (!has_counters(probe)) return require_answers(probe);
  await_echoes(probe, from, 2);
  for (int capture = 0; capture < 2; ++capture) {
    require_exactly_echoed(probe, start_captures(probe, protocol::gatord_period_us, selectable_uids(probe)));
    const Probe::Mark stopped = probe.mark();
    for (const PacketKind kind : protocol::gatord_stops) probe.send(kind);
    await_echo(probe, stopped);
    probe.listen(100ms);
    probe.send(PacketKind::activate_timeline);
  }
  require_answers(probe);
}

void ignores_unknown_packets(Probe& probe) {
  constexpr auto unknown_id = static_cast<PacketKind>(0x0123);
  // With the id of a selection, which must not be enough.
  constexpr auto unknown_family = static_cast<PacketKind>(0x2404);
  std::optional<Echo> running;
  if (has_counters(probe)) running = start_captures(probe, usual_period_us, selectable_uids(probe));
  const Probe::Mark from = probe.send(unknown_id);
  for (const PacketKind kind : {unknown_id, unknown_family}) {
    // An agent that does not pass over the body finds a command in it, and then loses its framing.
    protocol::Buffer packet;
    protocol::Writer out = probe.writer(packet);
    write_packet(out, kind, [&] {
      write_empty_packet(out, PacketKind::periodic_selection);
      out.u32(0);
    });
    probe.send_packets(packet);
  }
  if (probe.find(from, 200ms, [](const Message& message) { return message.kind == PacketKind::periodic_selection; }))
    throw Failed("no answer to an unknown packet", "an echo of a selection");
  if (running) {
    running->next = probe.mark();
    await_captures(probe, *running, running->selection.uids.front(), 3);
  }
  require_answers(probe);
}

void ignores_second_acknowledgement(Probe& probe) {
  probe.send(PacketKind::acknowledgement);
  require_answers(probe);
}

void takes_several_commands_at_once(Probe& probe) {
  protocol::Buffer packets;
  protocol::Writer out = probe.writer(packets);
  if (!has_counters(probe)) {
    for (const PacketKind kind : {PacketKind::activate_timeline, PacketKind::directory_request})
      write_empty_packet(out, kind);
    probe.require(probe.send_packets(packets), "an answer to the second command", PacketKind::directory);
    return;
  }
  const Uids all = selectable_uids(probe);
  encode(out, protocol::PeriodicSelection{5 * usual_period_us, {all.front()}});
  encode(out, protocol::PeriodicSelection{usual_period_us, {}});
  encode(out, protocol::PeriodicSelection{usual_period_us, all});
  const Echo last = await_echoes(probe, probe.send_packets(packets), 3);
  if (last.selection.stops()) throw Failed("the last echo to be of the last selection", last.text());
  require_exactly_echoed(probe, last);
}

void survives_a_stall(Probe& probe) {
  probe.send(PacketKind::activate_timeline);
  if (has_counters(probe)) start_captures(probe, protocol::gatord_period_us, selectable_uids(probe));
  probe.stall(2s);
  // An agent may drop what does not fit, and its answer must find room.
  probe.listen(500ms);
  require_answers(probe);
}

void takes_a_command_in_pieces(Probe& probe) {
  const Uids all = selectable_uids(probe);
  const protocol::Buffer packet = packet_of(probe, protocol::PeriodicSelection{usual_period_us, all});
  const Probe::Mark from = probe.mark();
  std::size_t sent = 0;
  for (const std::size_t end : {std::size_t{3}, protocol::header_size, packet.size() - 1, packet.size()}) {
    if (sent > 0) probe.listen(200ms);
    probe.send_piece(protocol::Bytes(packet).first(end).subspan(sent));
    sent = end;
  }
  const Echo echo = await_echo(probe, from);
  if (echo.selection.stops() || echo.selection.uids != all) throw Failed("an echo of " + uids_text(all), echo.text());
  require_exactly_echoed(probe, echo);
}

void survives_disconnection(Probe& probe) {
  if (!probe.link().starts_agent()) throw Skipped("the agent's process is not ours to watch");
  require_answers(probe);
  probe.disconnect();
  for (int i = 0; i < 20 && !probe.link().exit(); ++i) probe.link().sleep(50ms);
  if (const auto exit = probe.link().exit(); exit && exit->by_signal)
    throw Failed("the program to go on, or to exit in order", "that " + exit->description);
}

}  // namespace

std::vector<Case> robustness_cases() {
  return {
      {"gatord.conversation", Level::must, "The agent follows gatord's own conversation, through two captures at 1 ms.",
       holds_gatords_conversation, needs_captures, Case::Start::fresh_if_possible},
      {"robustness.unknown-packets", Level::must, "Packets of an unknown kind are passed over, with their bodies.",
       ignores_unknown_packets, needs_captures},
      {"robustness.one-write", Level::must, "Several commands in one write are all obeyed, in order.",
       takes_several_commands_at_once, needs_captures},
      {"robustness.stall", Level::must,
       "After the server has read nothing for 2 s, the stream is whole and the agent answers.", survives_a_stall,
       needs_captures},
      {"robustness.second-acknowledgement", Level::should, "A second acknowledgement does no harm.",
       ignores_second_acknowledgement, needs_captures},
      {"robustness.pieces", Level::should, "A command that arrives in pieces is obeyed.", takes_a_command_in_pieces,
       needs_captures},
      {"robustness.disconnection", Level::should, "The program does not crash when the server closes the connection.",
       survives_disconnection, needs_captures},
  };
}

}  // namespace gatord::conform
