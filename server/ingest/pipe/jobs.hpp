#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/capture.hpp"
#include "server/model/durations.hpp"
#include "server/model/findings.hpp"

namespace gatord::ingest {

/// Pairs per-job captures by object id.
class JobTracker {
 public:
  /// Open jobs and their samples together. Past this, the open jobs are given up.
  static constexpr std::size_t max_open_items = 1U << 18;
  /// The field of an `unpaired-job` finding names the half that is missing.
  static constexpr std::string_view first_half = "capture before job";
  static constexpr std::string_view second_half = "capture after job";
  static constexpr std::size_t recent_jobs = 16;

  /// For a capture that has a job. Gives the job's time if the capture ends it, and otherwise 0.
  [[gnu::noinline]] std::uint64_t add(const protocol::CaptureView& capture, model::Findings& findings);

  [[nodiscard]] bool has_open() const { return open_items_ > 0; }
  /// For any other capture while a job is open. A delta counts from the capture before it, of whatever kind.
  void add_between(const protocol::CaptureView& capture);

  /// Reports the jobs that are still open.
  void finish(model::Findings& findings);

  [[nodiscard]] mock::Jobs snapshot() const;

 private:
  /// One of a job's two captures. Its samples stay as they came, since few are ever looked at. Buffers are reused.
  struct Half {
    std::uint64_t offset = 0;
    std::uint64_t timestamp_ns = 0;
    protocol::Buffer samples;
    std::vector<std::uint64_t> sums_between;  ///< For each sample, the tracker's sum at that time. Empty if all are 0.

    void assign(const protocol::CaptureView& capture, std::uint64_t packet_offset);
    void swap(Half& other) noexcept;
    [[nodiscard]] std::size_t items() const { return 1 + samples.size() / protocol::sample_size; }
  };
  struct Paired {
    std::uint64_t object_id = 0;
    Half before;
    Half after;
  };

  void open(const protocol::CaptureView& capture, std::uint64_t object_id, model::Findings& findings);
  std::uint64_t close(const protocol::CaptureView& capture, std::uint64_t object_id, model::Findings& findings);
  void note_sums(Half& half, const protocol::CaptureView& capture);
  /// Null if the job is not open.
  Half* find_open(std::uint64_t object_id);
  void erase_open(std::uint64_t object_id);
  void move_newest_to_map();
  void abandon_open(model::Findings& findings);
  void report_unpaired(std::uint64_t object_id, std::uint64_t offset, std::string_view missing,
                       model::Findings& findings);
  [[nodiscard]] mock::Job describe(const Paired& job) const;

  // A job usually ends before the next one starts, so the newest open job stays outside the map.
  std::optional<std::uint64_t> newest_id_;
  Half newest_;
  std::map<std::uint64_t, Half> open_;
  std::size_t open_items_ = 0;
  std::map<protocol::Uid, std::uint64_t> sums_between_;  ///< Of the captures that came inside any job.
  std::uint64_t paired_ = 0;
  std::uint64_t unpaired_ = 0;
  model::Durations durations_;
  std::vector<Paired> recent_;  ///< A ring.
  protocol::ByteOrder order_{};
};

}  // namespace gatord::ingest
