#include "server/ingest/pipe/timeline/workloads.hpp"

#include <functional>
#include <utility>

#include <fmt/format.h>

namespace gatord::ingest {

using protocol::Code;

void Workloads::declare(Guid workload) {
  if (workloads_.size() >= limit_ && !contains(workload)) {
    findings_.add(
        {Code::timeline_limit, findings_.packet_offset(), "workloads", "one more", fmt::format("at most {}", limit_)});
    // A sweep costs as much as the table is large, so it must be likely to free a good part of it.
    if (waiting_to_run_ * 8 < limit_) return;
    erase_if(workloads_, [](const auto& entry) { return entry.second.lifetime == Lifetime::until_it_runs; });
    waiting_to_run_ = 0;
    if (workloads_.size() >= limit_) return;
  }
  workloads_.try_emplace(workload);
}

void Workloads::set_backend(Guid workload, TimelineFigures::Index backend) {
  Workload& entry = workloads_.at(workload);
  entry.backend = backend;
  if (entry.settled) figures_.expect_backend(entry.layer, backend);
}

Workloads::NetworkState& Workloads::state_of(TimelineFigures::Index network) {
  if (networks_.size() <= network) networks_.resize(network + 1);
  return networks_[network];
}

bool Workloads::saw_every_load() const {
  return networks_.size() > 1 &&
         std::all_of(networks_.begin() + 1, networks_.end(), std::mem_fn(&NetworkState::started));
}

void Workloads::link(TimelineFigures::Index layer, Guid guid, std::uint64_t events) {
  Workload& workload = workloads_.at(guid);
  if (workload.linked)
    link_again(layer, guid, workload);
  else
    link_first(layer, guid, workload, events);
}

void Workloads::link_first(TimelineFigures::Index layer, Guid guid, Workload& workload, std::uint64_t events) {
  LayerState& state = layers_[layer];
  if (state.workloads == 0) state.events_at_first_link = events;
  workload.linked = true;
  workload.layer = workload.first_lister = workload.last_lister = layer;
  workload.rank = state.workloads++;

  const bool newcomer = events != state.events_at_first_link;
  if (newcomer) workload.lifetime = Lifetime::recent;
  if (newcomer || workload.rank == 0 || state_of(figures_.network_of(layer)).started) settle(guid, workload);
  if (newcomer) add_to_recent(guid);
}

void Workloads::link_again(TimelineFigures::Index layer, Guid guid, Workload& workload) {
  if (layer == workload.last_lister) return;
  NetworkState& network = state_of(figures_.network_of(layer));
  if (!std::exchange(network.relisted, true)) {
    findings_.add({Code::late_activation, findings_.packet_offset(), "layers of a workload", "several", "one"});
  }
  workload.lifetime = Lifetime::permanent;
  workload.last_lister = layer;
  workload.listings = layer == workload.first_lister ? 0 : workload.listings + 1;
  if (workload.listings != workload.rank || (network.started && workload.settled)) return;
  workload.layer = layer;
  settle(guid, workload);
}

void Workloads::add_to_recent(Guid guid) {
  if (recent_.size() < most_recent) return recent_.push_back(guid);
  const auto oldest = workloads_.find(std::exchange(recent_[oldest_recent_], guid));
  oldest_recent_ = (oldest_recent_ + 1) % most_recent;
  if (oldest == workloads_.end() || oldest->second.lifetime != Lifetime::recent) return;
  Workload& workload = oldest->second;
  if (workload.executions == 1) {
    workloads_.erase(oldest);
    return;
  }
  workload.lifetime = workload.executions == 0 ? Lifetime::until_it_runs : Lifetime::permanent;
  if (workload.executions == 0) ++waiting_to_run_;
}

void Workloads::settle(Guid guid, Workload& workload) {
  workload.settled = true;
  figures_.expect_backend(workload.layer, workload.backend);
  if (parked_count_ == 0) return;
  if (const Parked* parked = find_in(parked_, guid)) {
    for (const Interval& interval : parked->intervals)
      figures_.add_execution(workload.layer, workload.backend, interval);
    workload.executions += parked->intervals.size();
    parked_count_ -= parked->intervals.size();
    parked_.erase(guid);
  }
}

void Workloads::park(Guid guid, Workload* workload, const Interval& interval) {
  Parked& parked = parked_.try_emplace(guid, Parked{findings_.packet_offset(), {}}).first->second;
  parked.intervals.push_back(interval);
  ++parked_count_;
  if (workload != nullptr && workload->linked) {
    // A later layer that has workloads of its own shows that this is no listing.
    const bool listing =
        state_of(figures_.network_of(workload->layer)).relisted || workload->layer + 1 == layers_.size();
    if (!listing || parked.intervals.size() >= runs_to_settle) settle(guid, *workload);
  }
  if (parked_count_ >= limit_) release_parked();
}

void Workloads::release_parked() {
  for (const Guid guid : oldest_first(parked_, parked_.size())) {
    if (Workload* workload = find_in(workloads_, guid); workload != nullptr && workload->linked) {
      settle(guid, *workload);
    } else {
      add_unattributed(parked_.at(guid).age, fmt::format("GUID {}", guid), parked_.at(guid).intervals.size());
    }
  }
  parked_.clear();
  parked_count_ = 0;
}

void Workloads::add_unattributed(std::uint64_t offset, const std::string& workload, std::uint64_t count) {
  figures_.count_unattributed(count);
  findings_.add_earlier(
      {Code::undeclared_entity, offset, "workload of an execution", workload, "a declared workload of a layer"}, count);
}

}  // namespace gatord::ingest
