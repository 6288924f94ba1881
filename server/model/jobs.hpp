#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <string_view>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/capture.hpp"
#include "server/model/durations.hpp"
#include "server/model/events.hpp"
#include "server/model/findings.hpp"

namespace gatord::model {

/// Pairs per-job captures by object id.
class JobTracker {
 public:
  /// Open jobs and their samples together. Past this, the open jobs are given up.
  static constexpr std::size_t max_open_items = 1U << 18;
  static constexpr std::size_t recent_jobs = 16;

  void add(const Capture& capture, protocol::JobMark mark, Findings& findings);

  /// Reports the jobs that are still open.
  void abandon_open(Findings& findings);

  [[nodiscard]] bool saturated() const { return durations_.saturated(); }
  [[nodiscard]] mock::Jobs snapshot() const;

 private:
  struct Open {
    std::uint64_t offset;
    std::uint64_t start_ns;
    std::vector<protocol::Sample> samples;  ///< By UID.
  };

  void close(std::uint64_t object_id, const Open& open, const Capture& after, Findings& findings);
  void report_unpaired(std::uint64_t object_id, std::uint64_t offset, std::string_view missing, Findings& findings);

  std::map<std::uint64_t, Open> open_;
  std::size_t open_items_ = 0;
  std::uint64_t paired_ = 0;
  std::uint64_t unpaired_ = 0;
  Durations durations_;
  std::list<mock::Job> recent_;
};

}  // namespace gatord::model
