#include "client-sim/agent/library/host_agent.hpp"

#include <algorithm>
#include <utility>

#include "gatord/protocol/detail/clocks.hpp"
#include "protocol/preload/marks.hpp"

namespace gatord::agent::detail {

HostAgent::~HostAgent() {
  const Sampler::Captures unsent = host_.sampler->disconnect();
  unwritten_.captures_dropped += unsent.count + unsent.dropped;
  const support::Lock lock(host_.mutex);
  host_.statistics.captures_dropped += unwritten_.captures_sent + unwritten_.captures_dropped;
  host_.statistics.inferences_dropped += unwritten_.inferences_sent + unwritten_.inferences_dropped;
  host_.statistics.connected = false;
  host_.timeline_off = false;
}

void HostAgent::on_written() {
  const Statistics written = std::exchange(unwritten_, {});
  const support::Lock lock(host_.mutex);
  host_.statistics.captures_sent += written.captures_sent;
  host_.statistics.captures_dropped += written.captures_dropped;
  host_.statistics.inferences_sent += written.inferences_sent;
  host_.statistics.inferences_dropped += written.inferences_dropped;
  host_.has_tried = true;
  host_.progress.notify_all();
}

std::vector<InferenceRecord> HostAgent::take_inferences() {
  constexpr std::size_t most_at_once = 256;
  std::vector<InferenceRecord> inferences;
  std::size_t taken = 0;
  while (taken < most_at_once && !host_.queue.empty()) {
    taken += host_.queue.front().size();
    inferences.push_back(std::move(host_.queue.front()));
    host_.queue.pop_front();
  }
  host_.queued -= taken;
  return inferences;
}

std::optional<sim::Time> HostAgent::work(sim::Time now, protocol::Writer& out) {
  if (!has_marked_start_) out.bytes(preload::encode_mark({preload::Mark::open}));
  has_marked_start_ = true;
  // gatord begins by stopping everything, and starts what it wants once it has the directory.
  opening_ends_ = std::min(opening_ends_, periodic().selection.stops() ? now + std::chrono::milliseconds(500) : now);
  const bool is_opening = now < opening_ends_ && !(directory().counters().empty() && timeline_on());
  const bool holds_inferences = is_opening && !timeline_on();
  support::Lock lock(host_.mutex);
  if (!host_.statistics.connected) ++host_.statistics.connections;
  host_.statistics.connected = true;
  host_.timeline_off = !timeline_on() && !is_opening;
  const std::vector new_networks(host_.networks.begin() + std::ssize(networks_), host_.networks.end());
  const std::vector<InferenceRecord> inferences = holds_inferences ? std::vector<InferenceRecord>() : take_inferences();
  const bool has_more = !host_.queue.empty() && !holds_inferences;
  const bool stopping = host_.stopping;
  const sim::Time last_try = host_.last_try;
  const std::uint64_t drops = holds_inferences ? 0 : std::exchange(host_.unreported_drops, 0);
  lock.unlock();

  for (const auto& network : new_networks) {
    const Described& described = networks_.emplace_back(Described{network, timeline().new_guid()});
    for (std::size_t i = 0; i < 2 * network->layers.size(); ++i) timeline().new_guid();
    if (timeline_on()) describe(described, false);
  }
  for (std::size_t i = 0; i < inferences.size() && timeline_on(); ++i) send(inferences[i]);
  if (drops > 0 && timeline_on()) out.bytes(preload::encode_mark({preload::Mark::dropped_inferences, drops}));

  const sim::Time next_capture = capture_if_due(now);
  // A short program can end before the first selection has come.
  const bool awaits_selection = now < last_try && periodic().changes == 0 && !directory().counters().empty();
  const bool is_last = stopping && !has_more && !is_opening && !awaits_selection;
  if (is_last) has_sent_all_ = periodic().selection.stops() || host_.sampler->capture(periodic().selection.uids);
  send(host_.sampler->take(), out);
  if (is_last && (has_sent_all_ || now >= last_try)) return std::nullopt;
  if (is_last) return now + std::chrono::milliseconds(10);
  if (has_more) return now;
  if (is_opening) return opening_ends_;
  return awaits_selection ? last_try : next_capture;
}

/// A process that is gone, or whose socket is full, cannot report a loss. So it reports that there was none.
void HostAgent::end_stream(protocol::Writer& out) {
  if (has_sent_all_) out.bytes(preload::encode_mark({preload::Mark::end}));
}

void HostAgent::before_job_echo(const protocol::JobSelection& selection, protocol::Writer& out) {
  send(host_.sampler->select_job(selection), out);
}

void HostAgent::send(const Sampler::Captures& captures, protocol::Writer& out) {
  out.bytes(captures.packets);
  if (captures.missed_jobs > 0) out.bytes(preload::encode_mark({preload::Mark::dropped_jobs, captures.missed_jobs}));
  unwritten_.captures_sent += captures.count;
  unwritten_.captures_dropped += captures.dropped;
}

void HostAgent::describe_networks(sim::Time /*now*/, bool late) {
  for (const Described& described : networks_) describe(described, late);
}

void HostAgent::describe(const Described& described, bool late) {
  timeline().declare_network(described.guid, described.network->name);
  if (!late) timeline().announce_load(described.guid, identity().metadata.pid, now_ns(), identity().metadata.pid);
  const std::vector<Layer>& layers = described.network->layers;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    timeline().declare_layer(described.layer(i), described.guid, layers[i].name);
    if (i > 0) timeline().connect_layers(described.layer(i - 1), described.layer(i));
    timeline().declare_workload(described.workload(i), described.layer(i), layers[i].backend);
  }
}

void HostAgent::send(const InferenceRecord& inference) {
  // One that began long before the connection would pass for a wrong clock.
  const auto connected_ns = static_cast<std::uint64_t>((support::Clock::now() - started()).count());
  if (inference.end_ns - inference.start_ns > connected_ns + protocol::longest_head_start_ns / 2) {
    ++unwritten_.inferences_dropped;
    return;
  }
  const Described& described = networks_[inference.network];
  const protocol::Guid guid = timeline().begin_inference(described.guid, inference.start_ns, inference.thread);
  for (const InferenceRecord::Execution& one : inference.executions) {
    const protocol::Guid execution =
        timeline().begin_execution(described.workload(one.layer), guid, one.start, inference.thread);
    timeline().end(execution, one.end, inference.thread);
  }
  timeline().end(guid, inference.end_ns, inference.thread);
  ++unwritten_.inferences_sent;
}

sim::Time HostAgent::capture_if_due(sim::Time now) {
  if (periodic().selection.stops()) return sim::Time::max();
  const std::chrono::microseconds period(periodic().selection.period_us);
  if (selections_seen_ != periodic().changes) next_capture_ = periodic().since + period;
  selections_seen_ = periodic().changes;
  if (now < next_capture_) return next_capture_;
  const auto missed = (now - next_capture_) / period;
  unwritten_.captures_dropped += static_cast<std::uint64_t>(missed);
  host_.sampler->capture(periodic().selection.uids);
  next_capture_ += (missed + 1) * period;
  return next_capture_;
}

}  // namespace gatord::agent::detail
