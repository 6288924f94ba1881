#pragma once

// Executions name a workload, and time is wanted by layer. Two habits of Arm NN make that link hard:
//
// - After a late activation it lists ALL workloads of a network under each layer. The k-th workload belongs to the
//   k-th of those layers. So a workload remembers its rank under the first layer, and moves to the layer that lists it
//   for the rank-th time after that.
// - It declares new workloads for inputs and outputs at every inference, and never retires them. So a workload that
//   joins a layer after work has begun is forgotten if it has run just once by the time `most_recent` more have joined.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "server/ingest/pipe/timeline/guid_map.hpp"
#include "server/model/findings.hpp"
#include "server/model/timeline_figures.hpp"

namespace gatord::ingest {

using model::Findings;
using model::Interval;
using model::TimelineFigures;

class Workloads {
 public:
  Workloads(std::size_t limit, TimelineFigures& figures, Findings& findings)
      : limit_(limit), figures_(figures), findings_(findings) {}

  [[nodiscard]] bool contains(Guid workload) const { return workloads_.contains(workload); }
  void declare(Guid workload);
  void set_backend(Guid workload, TimelineFigures::Index backend);

  void layer_added() { layers_.emplace_back(); }
  /// The network's start was seen, so its structure is not from a late activation.
  void network_started(TimelineFigures::Index network) { state_of(network).started = true; }
  [[nodiscard]] bool saw_every_load() const;

  /// `events` is how many the stream has had so far.
  void link(TimelineFigures::Index layer, Guid guid, std::uint64_t events);

  /// Charges an execution to the workload's layer: now, or as soon as that is known.
  void add_execution(Guid guid, const Interval& interval) {
    Workload* workload = find_in(workloads_, guid);
    if (workload != nullptr && workload->settled)
      charge(guid, *workload, interval);
    else
      park(guid, workload, interval);
  }

  /// Stops waiting for layers.
  void release_parked();

  void add_unattributed(std::uint64_t offset, const std::string& workload, std::uint64_t count);

 private:
  static constexpr std::size_t most_recent = 64;
  /// A listing takes moments, so a workload that has run this often without moving is where it belongs.
  static constexpr std::size_t runs_to_settle = 16;

  enum class Lifetime : std::uint8_t { permanent, recent, until_it_runs };
  struct Workload {
    bool linked = false;
    bool settled = false;
    Lifetime lifetime = Lifetime::permanent;
    TimelineFigures::Index layer = 0;
    TimelineFigures::Index backend = 0;
    TimelineFigures::Index first_lister = 0;
    TimelineFigures::Index last_lister = 0;
    std::uint32_t rank = 0;
    std::uint32_t listings = 0;
    std::uint64_t executions = 0;
  };
  struct LayerState {
    std::uint32_t workloads = 0;
    std::uint64_t events_at_first_link = 0;
  };
  struct NetworkState {
    bool started = false;
    bool relisted = false;
  };
  struct Parked {
    std::uint64_t age = 0;  ///< The offset of the first one's packet.
    std::vector<Interval> intervals;
  };

  void charge(Guid guid, Workload& workload, const Interval& interval) {
    figures_.add_execution(workload.layer, workload.backend, interval);
    ++workload.executions;
    if (workload.lifetime == Lifetime::until_it_runs) workloads_.erase(guid);
  }
  void link_first(TimelineFigures::Index layer, Guid guid, Workload& workload, std::uint64_t events);
  void link_again(TimelineFigures::Index layer, Guid guid, Workload& workload);
  void add_to_recent(Guid guid);
  void settle(Guid guid, Workload& workload);
  void park(Guid guid, Workload* workload, const Interval& interval);
  NetworkState& state_of(TimelineFigures::Index network);

  std::size_t limit_;
  TimelineFigures& figures_;
  Findings& findings_;
  GuidMap<Workload> workloads_;
  std::vector<LayerState> layers_;
  std::vector<NetworkState> networks_;
  std::vector<Guid> recent_;  ///< A ring.
  std::size_t oldest_recent_ = 0;
  std::size_t waiting_to_run_ = 0;  ///< At most this many have that lifetime.
  GuidMap<Parked> parked_;
  std::size_t parked_count_ = 0;
};

}  // namespace gatord::ingest
