
#include <fmt/format.h>

#include "server/conform/case.hpp"
#include "server/conform/steps.hpp"

namespace gatord::conform {
namespace {

using namespace std::chrono_literals;
using protocol::PacketKind;

void require_echoed_uids(const Echo& echo, const Uids& uids) {
  if (echo.selection.uids != uids) throw Failed("an echo of " + uids_text(uids), echo.text());
}

void answers_selection(Probe& probe) { select(probe, {usual_period_us, selectable_uids(probe)}); }

void echoes_the_request(Probe& probe) {
  constexpr std::uint32_t period_us = 40'000;
  const Uids all = selectable_uids(probe);
  const Echo echo = start_captures(probe, period_us, all);
  require_echoed_uids(echo, all);
  require_no_shorter_period(echo, period_us);
}

void captures_all(Probe& probe) {
  require_exactly_echoed(probe, start_captures(probe, usual_period_us, selectable_uids(probe)));
}

void require_selection(Probe& probe, const Uids& asked, const Uids& kept) {
  const Echo echo = start_captures(probe, usual_period_us, asked);
  require_echoed_uids(echo, kept);
  require_exactly_echoed(probe, echo);
}

void captures_only_the_chosen(Probe& probe) { require_selection(probe, last_counter(probe), last_counter(probe)); }

void follows_a_change(Probe& probe) {
  for (const Uids& uids : {first_counter(probe), last_counter(probe), selectable_uids(probe), first_counter(probe)})
    require_selection(probe, uids, uids);
}

void takes_any_order(Probe& probe) {
  const Uids all = selectable_uids(probe);
  if (all.size() < 2) throw Skipped("the agent has only one UID");
  require_selection(probe, {all.rbegin(), all.rend()}, all);
}

void drops_unknown_uids(Probe& probe) {
  const Uids all = selectable_uids(probe);
  const Uids unknown = unknown_uids(probe);
  Uids asked = all;
  asked.insert(asked.begin(), unknown.back());
  asked.push_back(unknown.front());
  require_selection(probe, asked, all);
}

void selects_one_core(Probe& probe) {
  for (const auto& entry : probe.directory().counters()) {
    if (const Uids last_core{entry.counter->max_uid}; entry.counter->cores() > 1)
      return require_selection(probe, last_core, last_core);
  }
  throw Skipped("the agent has no per-core counter");
}

void keeps_within_sets(Probe& probe) {
  const protocol::DirectoryIndex& directory = probe.directory();
  if (directory.admit(directory.all_uids()).full_set == nullptr)
    throw Skipped("no counter set has more counters than it allows at once");
  const Echo echo = start_captures(probe, usual_period_us, directory.all_uids());
  if (const auto admission = probe.directory().admit(echo.selection.uids); admission.full_set != nullptr) {
    throw Failed(fmt::format("at most {} counters of {}", admission.full_set->count,
                             protocol::excerpt(admission.full_set->name)),
                 echo.text());
  }
}

void require_stop(Probe& probe, const protocol::Buffer& stop) {
  for (int round = 0; round < quiet_rounds; ++round) {
    const Echo running = start_captures(probe, usual_period_us, selectable_uids(probe));
    await_captures(probe, running, running.selection.uids.front(), 2);
    const Echo echo = await_echo(probe, probe.send_packets(stop));
    if (!echo.selection.stops()) throw Failed("an echo with period 0 or no UIDs", echo.text());
    require_quiet(probe, running.period(), "captures",
                  [](const Message& message) { return message.kind == PacketKind::periodic_capture; });
  }
  // An agent that hangs is quiet too.
  require_answers(probe);
}

void stops_on_empty_body(Probe& probe) {
  protocol::Buffer packet;
  protocol::Writer out = probe.writer(packet);
  write_empty_packet(out, PacketKind::periodic_selection);
  require_stop(probe, packet);
}

void stops_on_period_zero(Probe& probe) {
  require_stop(probe, packet_of(probe, protocol::PeriodicSelection{0, selectable_uids(probe)}));
}

void stops_without_uids(Probe& probe) {
  require_stop(probe, packet_of(probe, protocol::PeriodicSelection{usual_period_us, {}}));
}

void stops_on_unknown_uids(Probe& probe) {
  require_stop(probe, packet_of(probe, protocol::PeriodicSelection{usual_period_us, unknown_uids(probe)}));
}

}  // namespace

std::vector<Case> selection_cases() {
  return {
      {"selection.answered", Level::must, "A periodic selection is echoed.", answers_selection, needs_directory},
      {"selection.echo", Level::must, "The echo has the UIDs that were asked for, and at least 90% of that period.",
       echoes_the_request, needs_echoes},
      {"selection.captures", Level::must, "Every UID of the echo is captured, again and again.", captures_all,
       needs_echoes},
      {"selection.subset", Level::must, "Only the chosen counters are captured.", captures_only_the_chosen,
       needs_captures},
      {"selection.change", Level::must, "A new selection takes the place of the last.", follows_a_change,
       needs_captures},
      {"selection.order", Level::must, "UIDs may be asked for in any order.", takes_any_order, needs_captures},
      {"selection.unknown-uids", Level::must,
       "Unknown UIDs are left out of the echo and the captures, and the rest are kept.", drops_unknown_uids,
       needs_captures},
      {"selection.one-core", Level::should, "One core of a per-core counter can be selected by itself.",
       selects_one_core, needs_captures},
      {"selection.set-limit", Level::should, "No more counters of a set are active than it allows.", keeps_within_sets,
       needs_echoes},
      {"selection.stop-empty", Level::must,
       "A selection with an empty body is echoed, and stops the captures until the next.", stops_on_empty_body,
       needs_captures},
      {"selection.stop-period-zero", Level::must, "A selection with period 0 does the same, even if it has UIDs.",
       stops_on_period_zero, needs_captures},
      {"selection.stop-no-uids", Level::must, "A selection with a period and no UIDs does the same.",
       stops_without_uids, needs_captures},
      {"selection.stop-unknown-uids", Level::must, "A selection of only unknown UIDs does the same.",
       stops_on_unknown_uids, needs_captures},
  };
}

}  // namespace gatord::conform
