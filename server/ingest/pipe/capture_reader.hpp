#pragma once

#include <cstddef>
#include <cstdint>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/selection.hpp"
#include "server/ingest/pipe/capture_accumulator.hpp"
#include "server/ingest/pipe/capture_cache.hpp"
#include "server/ingest/pipe/selection_check.hpp"
#include "server/model/agent_model.hpp"
#include "server/model/findings.hpp"

namespace gatord::ingest {

/// Checks captures against the directory and the echoed selections, and adds the good ones to the model.
class CaptureReader {
 public:
  CaptureReader(model::AgentModel& model, Kernel kernel)
      : model_(model), findings_(model.findings), cache_(model, kernel) {}

  void use_directory(protocol::Directory directory);
  void echoed(protocol::PeriodicSelection selection);
  void echoed(protocol::JobSelection selection);

  void add(const protocol::Packet& packet);
  /// The fast path; see CaptureCache.
  std::size_t add_known(protocol::Bytes input) { return cache_.add_known(input); }

  void finish();

 private:
  bool is_declared(const protocol::CaptureView& capture, std::uint64_t samples_offset);

  model::AgentModel& model_;
  model::Findings& findings_;
  CaptureCache cache_;
  SelectionCheck selection_;
};

}  // namespace gatord::ingest
