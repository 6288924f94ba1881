#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/selection.hpp"
#include "server/ingest/pipe/capture_accumulator.hpp"
#include "server/ingest/pipe/capture_cache.hpp"
#include "server/ingest/pipe/clock_check.hpp"
#include "server/ingest/pipe/gatord_rules.hpp"
#include "server/ingest/pipe/jobs.hpp"
#include "server/ingest/pipe/selection_check.hpp"
#include "server/ingest/pipe/uid_table.hpp"
#include "server/model/agent_model.hpp"
#include "server/model/findings.hpp"

namespace gatord::ingest {

/// Checks captures against the directory and the echoed selections, and adds the good ones to the model.
class CaptureReader {
 public:
  CaptureReader(model::AgentModel& model, GatordRules& gatord, ClockCheck& clocks, Kernel kernel, bool use_cache)
      : model_(model),
        findings_(model.findings),
        gatord_(gatord),
        clocks_(clocks),
        cache_(model, uids_, kernel),
        selection_(uids_),
        use_cache_(use_cache) {
    // The model can outlive its reader.
    model_.describe_jobs = [jobs = jobs_] { return jobs->snapshot(); };
  }

  void use_directory(protocol::Directory directory);
  void echoed(protocol::PeriodicSelection selection);
  void echoed(protocol::JobSelection selection);

  void add(const protocol::Packet& packet);

  /// The fast path, with exactly the effect of `add` on each packet. `input` starts at a packet, which lies at
  /// `offset`. Takes whole captures off its front for as long as they are at most `longest`, and have UIDs that have
  /// been sampled and give no finding. Gives how many bytes that was.
  std::size_t add_usual(protocol::Bytes input, std::uint64_t offset, std::size_t longest, protocol::ByteOrder order);

  void finish();

 private:
  /// The cache is offered one in this many of the captures that it does not hold, since a list is costly to set up.
  /// The number is prime, so that lists that take turns all get their chance.
  static constexpr unsigned offer_interval = 31;

  class Samples;

  template <protocol::ByteOrder Order>
  std::size_t add_usual(protocol::Bytes input, std::uint64_t offset, std::size_t longest);
  /// These two take captures off the front of `input`, and give how many bytes that was. The first capture is whole,
  /// has samples, and has `size` bytes.
  template <protocol::ByteOrder Order>
  std::size_t add_periodic(protocol::Bytes input, std::uint64_t offset, std::size_t size);
  template <protocol::ByteOrder Order>
  std::size_t add_job(protocol::Bytes input, std::uint64_t offset, std::size_t size);

  /// For a capture that has a job.
  void add_to_job(const protocol::CaptureView& capture);

  /// Adds the samples if the cache holds their list, and says whether it does. There must be at least one.
  bool add_if_held(Samples samples, std::uint64_t timestamp_ns, unsigned required_flag);
  /// The flags that at least one of the UIDs lacks.
  unsigned lacking_flags(Samples samples);
  /// Whether the samples surely give no finding. If so, it makes their series ready for `add_to_series`.
  bool admit(Samples samples, unsigned lacking, unsigned required_flag);
  /// Makes the cache give up every list that shares a UID with the samples.
  void release_lists(Samples samples);
  /// As `add_to_series`, for samples that gave no finding. The cache may hold their list from then on.
  void add_and_offer(Samples samples, std::uint64_t timestamp_ns, unsigned required_flag);
  /// For samples that all have series, none of which is held.
  void add_to_series(Samples samples, std::uint64_t timestamp_ns);
  void add_to_history(Samples samples, std::uint64_t timestamp_ns);
  /// Whether the latest samples of all these series came in one capture. If not, other lists share their UIDs.
  bool were_last_sampled_together(Samples samples);

  /// False, with a finding and nothing started, unless all its UIDs are in the directory.
  bool start_series(const protocol::CaptureView& capture, std::uint64_t samples_offset);
  void enter(protocol::Uid uid, std::uint32_t series);

  model::AgentModel& model_;
  model::Findings& findings_;
  GatordRules& gatord_;
  ClockCheck& clocks_;
  UidTable uids_;
  CaptureCache cache_;
  SelectionCheck selection_;
  std::shared_ptr<JobTracker> jobs_ = std::make_shared<JobTracker>();
  bool use_cache_;
  unsigned until_offer_ = offer_interval;
  bool saw_repeated_uid_ = false;  ///< In the capture that is being added.
};

}  // namespace gatord::ingest
