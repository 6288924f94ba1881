#include "server/ingest/pipe/jobs.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "server/conform/case.hpp"
#include "server/conform/deltas.hpp"
#include "server/conform/steps.hpp"

namespace gatord::conform {
namespace {

using namespace std::chrono_literals;
using protocol::PacketKind;

/// Without the user's word, it is one that shows whether all 64 bits are kept.
std::uint64_t job_id(const Probe& probe) { return probe.known_job().value_or(0x1'0000'002a); }

bool is_job_capture(const Message& message) { return message.is_job_capture; }

/// The last counter, or the only one.
Uids job_uids(const Probe& probe) {
  const Uids all = selectable_uids(probe);
  return probe.directory().counter(all.front()) == probe.directory().counter(all.back()) ? all : last_counter(probe);
}

Probe::Mark select_for_job(Probe& probe, const Uids& uids) {
  const Probe::Mark from = probe.send_packets(packet_of(probe, protocol::JobSelection{job_id(probe), uids}));
  synchronize(probe);
  return from;
}

Probe::Mark require_job_captures(Probe& probe, const Uids& uids) {
  const Probe::Mark from = select_for_job(probe, uids);
  if (probe.known_job())
    return probe.require(from, fmt::format("a capture of the job {}", job_id(probe)), is_job_capture);
  // An agent that has echoed gets more time to run its job.
  bool echoed = false;
  for (Probe::Mark at = from; at < probe.mark(); ++at) echoed |= probe.message(at).kind == PacketKind::job_selection;
  if (const auto first = probe.find(from, echoed ? 1000ms : 400ms, is_job_capture)) return *first;
  throw Skipped("the agent sends no per-job captures; if it has jobs, name one with --job");
}

void survives_job_selections(Probe& probe) {
  Echo echo = start_captures(probe, usual_period_us, selectable_uids(probe));
  probe.send_packets(packet_of(probe, protocol::JobSelection{job_id(probe), job_uids(probe)}));
  probe.send(PacketKind::job_selection);
  probe.listen(100ms);
  echo.next = probe.mark();
  await_captures(probe, echo, echo.selection.uids.front(), 4);
  require_answers(probe);
}

void echoes_job_selection(Probe& probe) {
  const auto is_echo = [](const Message& message) {
    return message.kind == PacketKind::job_selection && !message.uids().empty();
  };
  const std::uint64_t object_id = job_id(probe);
  const auto at = probe.find(select_for_job(probe, job_uids(probe)), 100ms, is_echo);
  if (!at) throw Skipped("the agent does not echo per-job selections");
  const Message& echo = probe.message(*at);
  const Uids uids = sorted_uids(echo);
  if (echo.number != object_id || !std::ranges::includes(job_uids(probe), uids)) {
    throw Failed(fmt::format("an echo of object {} and {}", object_id, uids_text(job_uids(probe))),
                 fmt::format("object {} and {}", echo.number, uids_text(uids)));
  }
}

bool lacks_a_first_half(const Probe& probe) {
  return std::ranges::any_of(probe.model().findings.list(), [](const mock::Finding& finding) {
    return finding.problem.code == protocol::Code::unpaired_job &&
           finding.problem.field == ingest::JobTracker::first_half;
  });
}

void captures_in_pairs(Probe& probe) {
  const std::uint64_t object_id = job_id(probe);
  Probe::Mark first = require_job_captures(probe, job_uids(probe));
  // A run that began under an earlier case's selection may still end.
  if (probe.message(first).kind == PacketKind::capture_after_job && !lacks_a_first_half(probe))
    first = probe.require(first + 1, "a capture before the job", is_job_capture);
  const Probe::Mark second = probe.require(first + 1, "a capture after the job", is_job_capture);
  for (const auto& [at, kind] :
       {std::pair(first, PacketKind::capture_before_job), {second, PacketKind::capture_after_job}}) {
    const Message& capture = probe.message(at);
    const std::uint64_t object = capture.job_object_id;
    const Uids uids = sorted_uids(capture);
    if (capture.kind != kind || object != object_id || uids != job_uids(probe)) {
      throw Failed(fmt::format("a {} for object {}, of {}", name_of(kind), object_id, uids_text(job_uids(probe))),
                   fmt::format("a {} for object {}, of {}", name_of(capture.kind), object, uids_text(uids)));
    }
  }
}

/// With periodic captures at that period, and whatever per-job captures are selected.
Deltas measure_deltas(Probe& probe, std::uint32_t period_us, Duration duration) {
  const Echo echo = start_captures(probe, period_us, delta_uids(probe));
  await_captures(probe, echo, echo.selection.uids.front(), 1);
  Deltas deltas(probe.directory());
  probe.listen(duration, [&](const protocol::CaptureView& capture) { deltas.add(capture); });
  return deltas;
}

/// Gives a failure if a counter counts more with per-job captures than without, or far less. The captures
/// themselves may slow the agent down.
std::optional<Failed> find_miscounting(Probe& probe, Duration duration) {
  require_job_captures(probe, delta_uids(probe));
  const Deltas both = measure_deltas(probe, usual_period_us, duration);
  probe.send(PacketKind::job_selection);
  const Deltas often = measure_deltas(probe, usual_period_us, duration);
  std::optional<Deltas> seldom;
  for (const auto& [uid, course] : both.courses()) {
    const double alone = often.rate_of(uid);
    const bool counts_more = course.rate() > 1.2 * alone;
    if (alone == 0 || (!counts_more && course.rate() > 0.7 * alone)) continue;
    // Only a true count has the same rate at another period. A simulator's values do not.
    if (!seldom) seldom = measure_deltas(probe, 4 * usual_period_us, duration);
    if (std::fabs(seldom->rate_of(uid) - alone) > alone / 4) continue;
    return Failed(
        fmt::format("about {:.0f} events of UID {} in each second, as with periodic captures alone", alone, uid),
        fmt::format("{:.0f}, so events are in captures of {} kind", course.rate(), counts_more ? "each" : "neither"));
  }
  return std::nullopt;
}

void counts_events_once(Probe& probe) {
  require_job_captures(probe, delta_uids(probe));
  refuse_running_totals(probe, [](const protocol::CaptureView& capture) { return capture.job.has_value(); });
  // The agent's own pace can change, so it fails only if that shows each time, over ever longer times.
  for (Duration duration = 500ms;; duration *= 2) {
    const std::optional<Failed> failure = find_miscounting(probe, duration);
    if (!failure) return;
    if (duration >= 2s) throw Failed(*failure);
  }
}

void stops_job_captures(Probe& probe) {
  require_job_captures(probe, job_uids(probe));
  probe.send(PacketKind::job_selection);
  for (int round = 0; round < quiet_rounds; ++round) {
    synchronize(probe);
    require_quiet(probe, 100ms, "per-job captures", is_job_capture);
  }
}

}  // namespace

std::vector<Case> job_cases() {
  return {
      {"job.tolerated", Level::must,
       "Per-job selections do not disturb the periodic captures, even if they are ignored.", survives_job_selections,
       needs_captures},
      {"job.echo", Level::must, "If a per-job selection is echoed, the echo has its object id and no other UIDs.",
       echoes_job_selection, needs_echoes},
      {"job.pairs", Level::must, "Per-job captures come before and after the chosen job, with the chosen counters.",
       captures_in_pairs, needs_echoes},
      {"job.deltas",
       Level::should,
       "A per-job delta is the change since the previous capture of either kind.",
       counts_events_once,
       {"handshake.directory", "selection.answered", "selection.captures", "job.pairs"}},
      {"job.stop", Level::must, "A per-job selection with an empty body stops them.", stops_job_captures, needs_echoes},
  };
}

}  // namespace gatord::conform
