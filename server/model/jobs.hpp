#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/capture.hpp"
#include "server/model/durations.hpp"
#include "server/model/findings.hpp"

namespace gatord::model {

/// Pairs per-job captures by object id.
class JobTracker {
 public:
  /// Open jobs and their samples together. Past this, the open jobs are given up.
  static constexpr std::size_t max_open_items = 1U << 18;
  static constexpr std::size_t recent_jobs = 16;

  /// For a capture that has a job.
  void add(const protocol::CaptureView& capture, Findings& findings);

  /// Reports the jobs that are still open.
  void abandon_open(Findings& findings);

  [[nodiscard]] bool saturated() const { return durations_.saturated(); }
  [[nodiscard]] mock::Jobs snapshot() const;

 private:
  /// Samples stay as they came, since few are ever looked at, and their buffers are used again.
  struct Half {
    std::uint64_t offset = 0;
    std::uint64_t timestamp_ns = 0;
    protocol::Buffer samples;

    void assign(const protocol::CaptureView& capture, std::uint64_t packet_offset);
    [[nodiscard]] std::size_t items() const { return 1 + samples.size() / protocol::sample_size; }
  };
  struct Paired {
    std::uint64_t object_id = 0;
    Half before;
    Half after;
  };
  using OpenJobs = std::map<std::uint64_t, Half>;

  void open(const protocol::CaptureView& capture, std::uint64_t object_id, Findings& findings);
  void close(const protocol::CaptureView& capture, std::uint64_t object_id, Findings& findings);
  void report_unpaired(std::uint64_t object_id, std::uint64_t offset, std::string_view missing, Findings& findings);
  [[nodiscard]] mock::Job describe(const Paired& job) const;

  OpenJobs open_;
  OpenJobs::node_type spare_;
  std::size_t open_items_ = 0;
  std::uint64_t paired_ = 0;
  std::uint64_t unpaired_ = 0;
  Durations durations_;
  std::vector<Paired> recent_;  ///< A ring.
  protocol::ByteOrder order_{};
};

}  // namespace gatord::model
