#include "server/ingest/pipe/timeline/workloads.hpp"

#include <functional>
#include <utility>

#include <fmt/format.h>

namespace gatord::ingest {

using protocol::Code;

namespace {

template <class T>
[[gnu::noinline]] void grow(std::vector<T>& items, std::size_t size) {
  items.resize(size);
}

}  // namespace

void Workloads::declare(Guid workload) {
  if (workloads_.size() >= limit_ && !contains(workload)) {
    findings_.add_timeline_limit("workloads", limit_, {Findings::Figures::layers});
    // A sweep costs as much as the table is large, so it must be likely to free a good part of it.
    if (waiting_to_run_ * 8 < limit_) return;
    workloads_.erase_all([](const Workload& entry) { return entry.lifetime == Lifetime::until_it_runs; });
    waiting_to_run_ = 0;
    if (workloads_.size() >= limit_) return;
  }
  workloads_.add(workload);
}

void Workloads::set_backend(Guid workload, TimelineFigures::Index backend) {
  Workload& entry = workloads_.at(workload);
  entry.backend = backend;
  if (entry.settled) figures_.expect_backend(entry.layer, backend);
}

Workloads::NetworkState& Workloads::state_of(Index network) {
  if (network_states_.size() <= network) [[unlikely]]
    grow(network_states_, network + 1);
  return network_states_[network];
}

Workloads::LayerState& Workloads::layer_state(Index layer) {
  if (layer_states_.size() <= layer) [[unlikely]]
    grow(layer_states_, layer + 1);
  return layer_states_[layer];
}

bool Workloads::saw_every_load() const {
  return network_states_.size() > 1 &&
         std::all_of(network_states_.begin() + 1, network_states_.end(), std::mem_fn(&NetworkState::started));
}

void Workloads::close_load() {
  const Networks::Load* load = networks_.open_load();
  if (load == nullptr) return;
  const Index network = load->network;
  const Index first = networks_.first_open_layer();
  const auto fold = networks_.close_load(!state_of(network).relisted && !load->layers.empty());
  if (!fold) return;
  network_states_.resize(network);
  layer_states_.resize(first);
  for (const Guid guid : fold->moved_workloads) {
    Workload* workload = workloads_.find(guid);
    if (workload == nullptr || !workload->linked || workload->layer < first) continue;
    workload->move_to(fold->new_layers[workload->layer - first]);
    workload->certain = true;
    settle(guid, *workload);
  }
  for (const Guid guid : fold->forgotten_workloads) workloads_.erase(guid);
}

void Workloads::link(Guid layer_guid, Guid guid, std::uint64_t events, bool old) {
  // A load that is told of its workloads only by its inferences must not grow without end.
  if (const Networks::Load* load = networks_.open_load(); load != nullptr && load->workloads.size() >= limit_)
    close_load();
  const Networks::Layer layer = *networks_.find_layer(layer_guid);
  Workload* workload = workloads_.find(guid);
  if (workload == nullptr) return;
  if (workload->linked) return link_again(layer.index, guid, *workload);

  Networks::Load* load = networks_.open_load();
  if (load != nullptr && layer.index >= networks_.first_open_layer()) load->workloads.push_back(guid);
  workload->old = old;
  link_first(layer_guid, layer, guid, *workload, events);
}

[[gnu::flatten]] void Workloads::add_linked(Guid guid, Index backend, Guid layer_guid, Networks::Layer layer,
                                            std::uint64_t events) {
  Workload& workload = workloads_.add(guid);
  workload.backend = backend;
  link_first(layer_guid, layer, guid, workload, events);
}

void Workloads::link_first(Guid layer_guid, Networks::Layer entry, Guid guid, Workload& workload,
                           std::uint64_t events) {
  const Index layer = entry.index;
  // A layer's own workload comes right after its place in a network.
  const bool follows_placing = networks_.was_just_placed(layer_guid);
  const bool apart = !follows_placing && !workload.old;
  workload.follows_inference = apart && entry.shared;
  workload.layer_guid = layer_guid;
  figures_.note_workload(layer, apart);

  LayerState& state = layer_state(layer);
  NetworkState& network = state_of(figures_.network_of(layer));
  if (state.workloads == 0) state.events_at_first_link = events;
  workload.linked = true;
  workload.move_to(layer);
  workload.rank = state.workloads;
  ++state.workloads;
  workload.certain =
      network.started && !(workload.old && (network.described_again || network.relisted || network.listing.has_gap()));
  // A workload that is new in the middle of a listing was missing under its first layer.
  if (state.lists) network.listing.mark_untrusted();
  if (workload.old) {
    ++network.old_workloads;
    network.layers_with_old_workloads += workload.rank == 0 ? 1 : 0;
  }

  const bool newcomer = events != state.events_at_first_link && !workload.old;
  if (newcomer) workload.lifetime = Lifetime::recent;
  if (workload.rank == 0) figures_.expect_backend(layer, workload.backend);
  const bool is_first = workload.rank == 0 && !lost_its_network(layer);
  if (workload.certain || (!workload.old && !state.lists && (newcomer || is_first))) settle(guid, workload);
  if (newcomer) add_to_recent(guid);
}

void Workloads::link_again(Index layer, Guid guid, Workload& workload) {
  if (layer == workload.last_layer) return;
  figures_.note_workload(layer, false);
  workload.last_layer = layer;
  workload.lifetime = Lifetime::permanent;
  // The indexes that a listing keeps must be final.
  if (std::max(layer, workload.layer) >= networks_.first_open_layer()) networks_.close_load(false);
  NetworkState& network = state_of(figures_.network_of(layer));
  if (!network.relisted) {
    network.relisted = true;
    findings_.add({Code::late_activation, findings_.packet_offset(), "layers of a workload", "several", "one"});
  }
  if (workload.certain && network.started) return;

  const std::uint32_t workloads = layer_state(workload.first_layer).workloads;
  layer_state(workload.first_layer).lists = true;
  if (network.started) {
    network.listing.mark_untrusted();
  } else if (LayerState& state = layer_state(layer); !state.lists) {
    state.lists = true;
    if (state.workloads > 0) network.listing.mark_untrusted();
  }
  workload.settled &= workload.certain;
  workload.orphan = false;
  network.listing.add(layer, workload.first_layer, workload.rank, workloads);
  if (network.listing.layer_of(workload.rank) == layer) figures_.expect_backend(layer, workload.backend);
  if (!workload.settled && parked_.contains(guid)) try_to_settle(guid, workload, false);
}

void Workloads::add_to_recent(Guid guid) {
  if (recent_.size() < most_recent) [[unlikely]] {
    grow(recent_, recent_.size() + 1);
    recent_.back() = guid;
    return;
  }
  const Guid oldest = std::exchange(recent_[oldest_recent_], guid);
  oldest_recent_ = (oldest_recent_ + 1) % most_recent;
  workloads_.keep_if(oldest, [this](Workload& workload) {
    if (workload.lifetime != Lifetime::recent) return true;
    if (workload.executions == 1) return false;
    workload.lifetime = workload.executions == 0 ? Lifetime::until_it_runs : Lifetime::permanent;
    if (workload.executions == 0) ++waiting_to_run_;
    return true;
  });
}

void Workloads::add_unusual_execution(Guid guid, const Interval& interval, Index network) {
  Workload* workload = workloads_.find(guid);
  if (workload != nullptr && workload->linked && workload->layer >= networks_.first_open_layer()) {
    close_load();
    workload = workloads_.find(guid);
  }
  if (workload != nullptr && workload->follows_inference) {
    if (const auto layer = networks_.copy_of(workload->layer_guid, network)) {
      figures_.note_workload(*layer, true);
      return charge(guid, *workload, *layer, interval);
    }
    return add_unattributed(findings_.packet_offset(), fmt::format("GUID {}, of a layer in several networks", guid), 1);
  }
  if (workload != nullptr && workload->settled) return charge(guid, *workload, workload->layer, interval);

  const bool linked = workload != nullptr && workload->linked;
  Parked& parked = parked_.try_emplace(guid, Parked{findings_.packet_offset()}).first->second;
  parked.intervals.push_back(interval);
  ++parked_count_;
  if (linked) {
    if (!parked.linked) ++parked_linked_;
    parked.linked = true;
    figures_.set_waiting(true);
    try_to_settle(guid, *workload, workload->orphan || parked.intervals.size() >= runs_to_settle);
  }
  if (parked_count_ >= limit_) release_parked();
}

void Workloads::try_to_settle(Guid guid, Workload& workload, bool last_try) {
  const NetworkState& network = state_of(figures_.network_of(workload.first_layer));
  bool own = false;
  if (network.relisted && (workload.old || layer_state(workload.first_layer).lists)) {
    const std::optional<Index> layer =
        layer_state(workload.first_layer).lists ? network.listing.layer_of(workload.rank) : std::nullopt;
    workload.layer = layer.value_or(workload.layer);
    workload.certain = layer.has_value();
    own = workload.certain;
  } else if (workload.old) {
    // This may be a listing that was cut within its first layer, or pieces of one.
    const bool several_layers = network.layers_with_old_workloads > 1;
    own = network.listing.has_gap() ? several_layers && network.old_workloads == network.layers_with_old_workloads
                                    : several_layers || workload.rank == 0;
  } else if (lost_its_network(workload.layer)) {
    own = last_try && layer_state(workload.layer).workloads == 1;
  } else {
    // A later layer that has no part in a listing shows that this is none.
    own = last_try || workload.layer + 1 < figures_.layer_count();
  }
  if (own)
    settle(guid, workload);
  else if (last_try)
    orphan(guid, workload);
}

std::vector<Interval> Workloads::unpark(Guid guid) {
  Parked* parked = parked_count_ == 0 ? nullptr : find_in(parked_, guid);
  if (parked == nullptr) return {};
  std::vector<Interval> intervals = std::move(parked->intervals);
  parked_count_ -= intervals.size();
  if (parked->linked) --parked_linked_;
  figures_.set_waiting(parked_linked_ > 0);
  parked_.erase(guid);
  return intervals;
}

void Workloads::settle(Guid guid, Workload& workload) {
  workload.settled = true;
  figures_.expect_backend(workload.layer, workload.backend);
  if (parked_count_ > 0) charge_parked(guid, workload);
}

[[gnu::noinline]] void Workloads::charge_parked(Guid guid, Workload& workload) {
  for (const Interval& interval : unpark(guid)) {
    figures_.add_execution(workload.layer, workload.backend, interval);
    ++workload.executions;
  }
}

void Workloads::orphan(Guid guid, Workload& workload) {
  workload.orphan = true;
  const std::uint64_t offset = parked_.at(guid).age;
  const std::size_t count = unpark(guid).size();
  figures_.count_unattributed(count);
  findings_.add_loss({Code::cut_listing, offset, "layer of a workload", fmt::format("none for GUID {}", guid),
                      "one that is described"},
                     {Findings::Figures::layer_list}, count);
}

void Workloads::release_parked() {
  for (const Guid guid : oldest_first(parked_, parked_.size())) {
    if (Workload* workload = workloads_.find(guid); workload != nullptr && workload->linked) {
      try_to_settle(guid, *workload, true);
    } else {
      const std::uint64_t offset = parked_.at(guid).age;
      add_unattributed(offset, fmt::format("GUID {}", guid), unpark(guid).size());
    }
  }
}

void Workloads::add_unattributed(std::uint64_t offset, const std::string& workload, std::uint64_t count) {
  figures_.count_unattributed(count);
  findings_.add_earlier(
      {Code::undeclared_entity, offset, "workload of an execution", workload, "a declared workload of a layer"}, count);
}

}  // namespace gatord::ingest
