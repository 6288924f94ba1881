#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "server/ingest/apc/catalogue.hpp"
#include "server/ingest/apc/frames.hpp"
#include "server/ingest/apc/index.hpp"
#include "server/ingest/conclude.hpp"
#include "server/ingest/ending.hpp"
#include "server/ingest/packet_observer.hpp"
#include "server/model/agent_model.hpp"

namespace gatord::ingest {

/// Reads a capture of gatord, an agent at a time. Timelines and annotations come first, and then all counters as one.
class ApcReader {
 public:
  struct Options {
    model::Options model;
    PacketObserver* observer = nullptr;
    Ending ending = Ending::by_agent;
    Conclude conclude = take_snapshot;
  };

  /// Throws for a file that is no capture's, and past a limit.
  ApcReader(apc::DataFile data, const apc::XmlFiles& xml, const mock::Limits& limits);

  /// Whether it has nothing that can be read, and no fault either.
  [[nodiscard]] bool is_empty() const { return index_.agents.empty() && !has_counters() && problems_.empty(); }
  /// At least 1, so that the findings of a capture without agents have a place.
  [[nodiscard]] std::size_t agent_count() const {
    return index_.agents.size() + (has_counters() || index_.agents.empty() ? 1 : 0);
  }
  /// What it passes over, and what it cannot tell. The last agent has these too.
  [[nodiscard]] std::vector<std::string> remarks() const;

  /// For each number from 0 on, in order.
  mock::Agent read(std::size_t number, const Options& options);

 private:
  [[nodiscard]] bool has_counters() const { return !index_.cores_by_key.empty(); }
  mock::Agent read_pipe(const apc::Index::Agent& agent, const Options& options);
  mock::Agent read_process(const apc::Index::Agent& agent, const Options& options);
  mock::Agent read_counters(const Options& options);
  mock::Agent conclude(model::AgentModel& model, const Options& options) const;

  apc::DataFile data_;
  apc::Index index_;
  apc::Catalogue catalogue_;
  std::vector<protocol::Problem> problems_;
  bool has_running_totals_ = false;  ///< From one of the pipe agents that have been read.
};

}  // namespace gatord::ingest
