#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/directory_index.hpp"
#include "gatord/protocol/selection.hpp"
#include "server/ingest/pipe/uid_table.hpp"
#include "server/model/findings.hpp"

namespace gatord::ingest {

using model::Findings;

/// Judges captures against the selections that the agent echoed. Without an echo, anything goes.
class SelectionCheck {
 public:
  explicit SelectionCheck(UidTable& uids) : uids_(uids) {}

  /// `directory` is null if none has come yet.
  void echoed(const protocol::PeriodicSelection& selection, const protocol::DirectoryIndex* directory,
              Findings& findings);
  void echoed(protocol::JobSelection selection, const protocol::DirectoryIndex* directory, Findings& findings);

  /// The flag that an echo demands of each UID of a capture, or 0. Without one, only the counter sets matter.
  [[nodiscard]] unsigned required_flag(const std::optional<protocol::JobMark>& job) const {
    // Several jobs can be selected at once, and we remember only the last.
    if (job) return job->object_id == job_ ? UidEntry::per_job : 0;
    return has_periodic_ ? UidEntry::selected : 0;
  }

  /// True only if the capture is within the limits of the sets. It may miss that if a counter's cores lie apart.
  /// All its UIDs must be sampled.
  [[gnu::noinline]] bool surely_fits_sets(const protocol::CaptureView& capture,
                                          const protocol::DirectoryIndex& directory);

  /// Says whether there is nothing to report of this list until the next echo.
  bool check(const protocol::CaptureView& capture, std::uint64_t samples_offset,
             const protocol::DirectoryIndex& directory, Findings& findings);

  /// Whether a timestamp is a capture period that the agent echoed, in microseconds or nanoseconds.
  [[nodiscard]] bool is_period(std::uint64_t timestamp) const;

 private:
  using Uids = std::vector<protocol::Uid>;

  /// Moves a flag from the UIDs of `marked` to new ones, which take their place there.
  void mark(Uids& marked, Uids uids, UidEntry::Flag flag);

  UidTable& uids_;
  bool has_periodic_ = false;
  std::uint32_t last_period_us_ = 0;
  Uids active_;
  Uids stragglers_;
  Uids per_job_;
  std::optional<std::uint64_t> job_;
  std::vector<std::uint32_t> places_taken_;  ///< In each set. All 0 between captures.
};

}  // namespace gatord::ingest
