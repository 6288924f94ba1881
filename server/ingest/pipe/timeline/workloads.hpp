#pragma once

// Executions name a workload, and time is wanted by layer. An execution is charged once its workload is *settled* on a
// layer, and is parked until then. Two habits of Arm NN make that link hard:
//
// - After a late activation it lists every workload under every layer; see listing.hpp. What the listing leaves
//   uncertain is charged to no layer.
// - It declares new workloads for inputs and outputs at every inference, and never retires them. So a workload that
//   joins a layer after work has begun is forgotten if it has run just once by the time `most_recent` more have joined.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "server/ingest/pipe/timeline/guid_map.hpp"
#include "server/ingest/pipe/timeline/listing.hpp"
#include "server/ingest/pipe/timeline/networks.hpp"
#include "server/model/findings.hpp"
#include "server/model/timeline_figures.hpp"

namespace gatord::ingest {

using model::Findings;
using model::Interval;
using model::TimelineFigures;

class Workloads {
 public:
  using Index = TimelineFigures::Index;

  Workloads(std::size_t limit, Networks& networks, TimelineFigures& figures, Findings& findings)
      : limit_(limit), networks_(networks), figures_(figures), findings_(findings) {}

  [[nodiscard]] bool contains(Guid workload) const { return workloads_.contains(workload); }
  [[nodiscard]] bool is_above_all(Guid guid) const { return workloads_.is_above_all(guid); }
  [[nodiscard]] bool is_full() const { return workloads_.size() >= limit_; }
  [[nodiscard]] bool is_linked(Guid workload) const { return workloads_.at(workload).linked; }
  [[nodiscard]] bool has_own_clock(Guid workload) const {
    return figures_.has_backend_with_own_clock() && contains(workload) &&
           figures_.has_own_clock(workloads_.at(workload).backend);
  }
  void declare(Guid workload);
  void set_backend(Guid workload, Index backend);

  /// The network's start was seen, so its structure is not from a late activation.
  void network_started(Index network) { state_of(network).started = true; }
  /// An activation repeats the network's description.
  void network_described_again(Index network) {
    state_of(network).described_again = true;
    state_of(network).listing.restart();
  }
  /// Packets of the network's description may be missing here.
  void note_gap(Index network) { state_of(network).listing.note_gap(); }
  /// A layer that was never declared lists this workload.
  void note_gap_at(Guid guid) {
    if (const Workload& workload = workloads_.at(guid); workload.linked)
      note_gap(figures_.network_of(workload.first_layer));
  }
  [[nodiscard]] bool saw_every_load() const;
  /// Nothing more is to come of the newest network's description.
  void close_load();

  /// `events` is how many the stream has had so far. `old` says that Arm NN made the workload before the activation.
  void link(Guid layer, Guid guid, std::uint64_t events, bool old);

  /// Does what `declare`, `set_backend` and `link` would for a workload that is new and not old. The table must not be
  /// full, and no load may be open.
  void add_linked(Guid guid, Index backend, Guid layer_guid, Networks::Layer layer, std::uint64_t events);

  /// Charges an execution to the workload's layer: now, or as soon as that is known. `network` is that of its
  /// inference, or 0.
  [[gnu::always_inline]] void add_execution(Guid guid, const Interval& interval, Index network) {
    Workload* workload = workloads_.find(guid);
    if (workload != nullptr && workload->settled && !workload->follows_inference &&
        workload->layer < networks_.first_open_layer())
      charge(guid, *workload, workload->layer, interval);
    else
      add_unusual_execution(guid, interval, network);
  }

  /// Stops waiting for layers.
  void release_parked();

  void add_unattributed(std::uint64_t offset, const std::string& workload, std::uint64_t count);

 private:
  static constexpr std::size_t most_recent = 64;
  /// A listing takes moments, so nothing more is to come for a workload that has run this often.
  static constexpr std::size_t runs_to_settle = 16;

  enum class Lifetime : std::uint8_t { permanent, recent, until_it_runs };
  struct Workload {
    bool linked = false;
    bool settled = false;
    bool certain = false;  ///< No listing can move it.
    bool old = false;
    bool orphan = false;             ///< The listing has not told its layer.
    bool follows_inference = false;  ///< It is an input or output of a shared layer, so only its inference tells whose.
    Lifetime lifetime = Lifetime::permanent;
    Index layer = 0;
    Index backend = 0;
    Index first_layer = 0;
    Index last_layer = 0;
    std::uint32_t rank = 0;  ///< Under its first layer.
    std::uint64_t executions = 0;
    Guid layer_guid = 0;

    void move_to(Index index) {
      layer = index;
      first_layer = index;
      last_layer = index;
    }
  };
  struct LayerState {
    std::uint32_t workloads = 0;
    bool lists = false;
    std::uint64_t events_at_first_link = 0;
  };
  struct NetworkState {
    bool started = false;
    bool relisted = false;
    bool described_again = false;
    std::uint32_t layers_with_old_workloads = 0;
    std::uint32_t old_workloads = 0;
    Listing listing;
  };
  struct Parked {
    std::uint64_t age = 0;  ///< The offset of the first one's packet.
    bool linked = false;
    std::vector<Interval> intervals;
  };

  [[gnu::always_inline]] void charge(Guid guid, Workload& workload, Index layer, const Interval& interval) {
    figures_.add_execution(layer, workload.backend, interval);
    ++workload.executions;
    if (workload.lifetime == Lifetime::until_it_runs) workloads_.erase(guid);
  }
  void add_unusual_execution(Guid guid, const Interval& interval, Index network);
  void link_first(Guid layer_guid, Networks::Layer entry, Guid guid, Workload& workload, std::uint64_t events);
  void link_again(Index layer, Guid guid, Workload& workload);
  /// The start of its description is missing, so its workloads may be a piece of a listing.
  bool lost_its_network(Index layer) { return figures_.network_of(layer) == 0 && state_of(0).listing.has_gap(); }
  void add_to_recent(Guid guid);
  /// With `last_try`, the workload is settled or an orphan afterwards.
  void try_to_settle(Guid guid, Workload& workload, bool last_try);
  void settle(Guid guid, Workload& workload);
  void charge_parked(Guid guid, Workload& workload);
  void orphan(Guid guid, Workload& workload);
  std::vector<Interval> unpark(Guid guid);
  NetworkState& state_of(Index network);
  LayerState& layer_state(Index layer);

  std::size_t limit_;
  Networks& networks_;
  TimelineFigures& figures_;
  Findings& findings_;
  EntityMap<Workload> workloads_;
  std::vector<LayerState> layer_states_;
  std::vector<NetworkState> network_states_;
  std::vector<Guid> recent_;  ///< A ring.
  std::size_t oldest_recent_ = 0;
  std::size_t waiting_to_run_ = 0;  ///< At most this many have that lifetime.
  GuidMap<Parked> parked_;
  std::size_t parked_count_ = 0;
  std::size_t parked_linked_ = 0;  ///< Entries whose workloads have a layer, but not yet their own.
};

}  // namespace gatord::ingest
