#include "server/conform/steps.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "server/conform/deltas.hpp"

namespace gatord::conform {
namespace {

using namespace std::chrono_literals;
using protocol::PacketKind;
using protocol::Uid;

Uids counter_at(const Probe& probe, bool last) {
  const Uids all = selectable_uids(probe);
  const protocol::Counter& counter = *probe.directory().counter(last ? all.back() : all.front())->counter;
  if (counter.cores() == all.size()) throw Skipped("the agent has only one counter that can be active");
  Uids uids;
  for (std::uint32_t uid = counter.uid; uid <= counter.max_uid; ++uid) uids.push_back(static_cast<Uid>(uid));
  return uids;
}

}  // namespace

Uids selectable_uids(const Probe& probe) {
  Uids uids = probe.directory().admit(probe.directory().all_uids()).uids;
  if (uids.empty()) throw Skipped("the agent has no counters");
  return uids;
}

Uids first_counter(const Probe& probe) { return counter_at(probe, false); }
Uids last_counter(const Probe& probe) { return counter_at(probe, true); }

Uids unknown_uids(const Probe& probe) {
  Uids unused;
  for (std::uint32_t uid = selectable_uids(probe).back(), tried = 0; tried < protocol::uid_space; ++tried) {
    uid = (uid + 1) % protocol::uid_space;
    if (probe.directory().counter(static_cast<Uid>(uid)) == nullptr) unused.push_back(static_cast<Uid>(uid));
  }
  if (unused.size() < 2) throw Skipped("the agent declares every UID");
  // One just past its counters, and one far from them.
  return {unused.front(), unused[unused.size() / 2]};
}

Uids sorted_uids(const Message& message) {
  Uids uids = message.uids();
  std::ranges::sort(uids);
  return uids;
}

std::string Echo::text() const {
  return fmt::format("an echo of {} us and {}", selection.period_us, uids_text(selection.uids));
}

Echo await_echo(Probe& probe, Probe::Mark from) {
  const Probe::Mark at = probe.require(from, "an echo of the selection", PacketKind::periodic_selection);
  const Message& message = probe.message(at);
  if (!message.valid)
    throw Failed("an echo of a period and whole UIDs", fmt::format("a body of {} bytes", message.length));
  return {{static_cast<std::uint32_t>(message.number), sorted_uids(message)}, at + 1};
}

Echo select(Probe& probe, const protocol::PeriodicSelection& selection) {
  return await_echo(probe, probe.send_packets(packet_of(probe, selection)));
}

Echo start_captures(Probe& probe, std::uint32_t period_us, const Uids& uids) {
  constexpr Duration longest_period = 2s;
  Echo echo = select(probe, {period_us, uids});
  if (echo.selection.stops() || echo.period() > longest_period)
    throw Failed(fmt::format("an echo of about {} us and {}", period_us, uids_text(uids)), echo.text());
  return echo;
}

void require_no_shorter_period(const Echo& echo, std::uint32_t asked_us) {
  if (const std::uint32_t shortest = asked_us / 10 * 9; echo.selection.period_us < shortest)
    throw Failed(fmt::format("an echo of {} us or more, as {} us were asked for", shortest, asked_us), echo.text());
}

std::vector<Message> await_captures(Probe& probe, const Echo& echo, Uid uid, std::size_t count) {
  const auto has_uid = [uid](const Message& message) {
    return message.kind == PacketKind::periodic_capture && std::ranges::count(message.uids(), uid) > 0;
  };
  std::vector<Message> captures;
  for (Probe::Mark at = echo.next; captures.size() < count; ++at) {
    at = probe.require(at, fmt::format("{} capture of UID {}", captures.empty() ? "a" : "another", uid), has_uid,
                       2 * echo.period());
    captures.push_back(probe.message(at));
  }
  return captures;
}

void require_exactly_echoed(Probe& probe, const Echo& echo) {
  // Captures from before the selection can follow its echo, so the first few are not judged.
  constexpr std::size_t stragglers = 3;
  const Uids& chosen = echo.selection.uids;
  Probe::Mark from = echo.next;
  for (std::size_t round = 0; round < stragglers + 2; ++round) {
    for (std::set<Uid> missing(chosen.begin(), chosen.end()); !missing.empty(); ++from) {
      const auto has_missing_or_other_uid = [&](const Message& message) {
        if (message.kind != PacketKind::periodic_capture) return false;
        const auto is_other = [&](Uid uid) { return !std::ranges::binary_search(chosen, uid); };
        return (round >= stragglers && std::ranges::any_of(message.uids(), is_other)) ||
               std::ranges::any_of(message.uids(), [&](Uid uid) { return missing.contains(uid); });
      };
      from = probe.require(from, "captures of " + uids_text({missing.begin(), missing.end()}), has_missing_or_other_uid,
                           2 * echo.period());
      const Uids& captured = probe.message(from).uids();
      for (const Uid uid : captured) {
        if (round >= stragglers && !std::ranges::binary_search(chosen, uid))
          throw Failed("captures of only " + uids_text(chosen), "a capture of " + uids_text(captured));
        missing.erase(uid);
      }
    }
  }
}

Uids delta_uids(const Probe& probe) {
  Uids uids = probe.directory().all_uids();
  std::erase_if(uids, [&](Uid uid) {
    return probe.directory().counter(uid)->counter->counter_class != protocol::CounterClass::delta;
  });
  if (uids.empty()) throw Skipped("the agent has no delta counter");
  return probe.directory().admit(uids).uids;
}

void refuse_running_totals(Probe& probe, bool (*counts)(const protocol::CaptureView&)) {
  // A busy agent counts something each second. A true delta can rise for a while, but hardly for this long.
  constexpr Duration first_look = 1200ms;
  constexpr int more_looks = 10;
  constexpr std::uint64_t fewest_rises = 3;
  Deltas deltas(probe.directory());
  const auto see = [&](const protocol::CaptureView& capture) {
    if (counts(capture)) deltas.add(capture);
  };
  probe.listen(first_look, see);
  for (int i = 0; i < more_looks && deltas.find_rising(1); ++i) probe.listen(300ms, see);
  const std::optional<Uid> uid = deltas.find_rising(fewest_rises);
  if (!uid) return;
  const Deltas::Course& course = deltas.courses().at(*uid);
  throw Failed(fmt::format("the change of UID {} since the capture before", *uid),
               fmt::format("a running total: {} samples that rose from {} to {}, and never fell", course.samples,
                           course.first, course.last));
}

void synchronize(Probe& probe) {
  if (probe.directory().counters().empty())
    probe.require(probe.send(PacketKind::directory_request), "an answer to a directory request", PacketKind::directory);
  else
    select(probe, {0, {}});
}

void require_answers(Probe& probe) {
  if (probe.directory().counters().empty()) return synchronize(probe);
  const Echo echo = start_captures(probe, usual_period_us, selectable_uids(probe));
  await_captures(probe, echo, echo.selection.uids.front(), 2);
}

void require_quiet(Probe& probe, Duration gap, const std::string& what, const Probe::Test& test) {
  constexpr std::size_t most_under_way = 3;
  constexpr Duration shortest = 400ms;
  const Duration quiet_time = std::max(shortest, 4 * gap);
  const Time began = probe.link().now();
  // The rounds share the wait, or a slow agent's suite would take twice as long.
  Duration silence = std::max(shortest, quiet_time / quiet_rounds);
  std::size_t seen = 0;
  std::size_t late = 0;
  while (probe.find(probe.mark(), silence, test)) {
    ++seen;
    // After more than can have been under way, a short silence is more likely a hold-up than a stop.
    silence = seen > most_under_way ? quiet_time + probe.timeout() : quiet_time;
    const Duration since = probe.link().now() - began;
    if (since > quiet_time) ++late;
    if (late > most_under_way)
      throw Failed("no more " + what, fmt::format("{} still coming after {}", what, support::format_duration(since)));
    // Packets that arrive together count once: they may have queued up while we were not running.
    probe.listen(gap / 2);
  }
}

}  // namespace gatord::conform
