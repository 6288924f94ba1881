#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/directory_index.hpp"
#include "gatord/protocol/selection.hpp"
#include "server/model/findings.hpp"

namespace gatord::ingest {

using model::Findings;

/// Judges captures against the selections that the agent echoed. Without an echo, anything goes.
class SelectionCheck {
 public:
  /// `directory` is null if none has come yet.
  void echoed(const protocol::PeriodicSelection& selection, const protocol::DirectoryIndex* directory,
              Findings& findings);
  void echoed(protocol::JobSelection selection, const protocol::DirectoryIndex* directory, Findings& findings);

  /// Says whether there was nothing to report, in which case that holds for this list until the next echo.
  bool check(const protocol::CaptureView& capture, std::uint64_t samples_offset,
             const protocol::DirectoryIndex& directory, Findings& findings);

  /// Whether a timestamp is a capture period that the agent echoed, in microseconds or nanoseconds.
  [[nodiscard]] bool is_period(std::uint64_t timestamp) const;

 private:
  using Uids = std::vector<protocol::Uid>;

  bool has_periodic_ = false;
  std::uint32_t last_period_us_ = 0;
  Uids active_;      ///< Sorted, like the next two.
  Uids stragglers_;  ///< Of the selection before; each may come once more.
  Uids per_job_;
  std::optional<std::uint64_t> job_;
};

}  // namespace gatord::ingest
