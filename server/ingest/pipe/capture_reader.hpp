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
#include "server/ingest/pipe/gatord_rules.hpp"
#include "server/ingest/pipe/selection_check.hpp"
#include "server/ingest/pipe/uid_table.hpp"
#include "server/model/agent_model.hpp"
#include "server/model/findings.hpp"

namespace gatord::ingest {

/// Checks captures against the directory and the echoed selections, and adds the good ones to the model.
class CaptureReader {
 public:
  CaptureReader(model::AgentModel& model, GatordRules& gatord, Kernel kernel, bool use_cache)
      : model_(model),
        findings_(model.findings),
        gatord_(gatord),
        cache_(model, uids_, kernel),
        selection_(uids_),
        use_cache_(use_cache) {}

  void use_directory(protocol::Directory directory);
  void echoed(protocol::PeriodicSelection selection);
  void echoed(protocol::JobSelection selection);

  void add(const protocol::Packet& packet);

  /// The fast path, with exactly the effect of `add` on each packet. `input` starts at a packet, which lies at
  /// `offset`. Takes whole captures off its front for as long as they are at most `longest` and their UIDs have been
  /// sampled and give no finding. Gives how many bytes that was.
  std::size_t add_usual(protocol::Bytes input, std::uint64_t offset, std::size_t longest, protocol::ByteOrder order);

  void finish();

 private:
  /// What the UIDs of a capture have in common.
  struct Survey {
    unsigned all_flags = ~0U;
    unsigned any_flags = 0;
    unsigned signature = 0;
  };

  template <protocol::ByteOrder Order>
  std::size_t add_usual(protocol::Bytes input, std::uint64_t offset, std::size_t longest);
  Survey survey(const protocol::CaptureView& capture);
  /// False, with a finding and nothing started, unless all its UIDs are in the directory.
  bool start_series(const protocol::CaptureView& capture, std::uint64_t samples_offset);
  void enter(protocol::Uid uid, std::uint32_t series);
  void add_samples(const protocol::CaptureView& capture, const Survey& found, bool clean);

  model::AgentModel& model_;
  model::Findings& findings_;
  GatordRules& gatord_;
  UidTable uids_;
  CaptureCache cache_;
  SelectionCheck selection_;
  bool use_cache_;
};

}  // namespace gatord::ingest
