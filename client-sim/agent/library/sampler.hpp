#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client-sim/agent/library/declarations.hpp"
#include "client-sim/agent/library/tally.hpp"
#include "gatord/agent.hpp"
#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/selection.hpp"
#include "support/text/units.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::agent::detail {

/// Reads the host's counters, and makes the captures of both kinds. They share one tally for each UID and one queue, so
/// a delta is always the change since the capture before it in the stream. Any thread may use it.
class Sampler {
 public:
  /// Of all counters together.
  static constexpr std::size_t most_parts = 1U << 20;
  /// While this many bytes wait for the socket, jobs are not captured.
  static constexpr std::size_t most_waiting_bytes = 4U << 20;
  /// How often the other event counters are read between captures. That places their parts in time, and shows wraps
  /// that were not declared.
  static constexpr support::Duration slow_period = std::chrono::milliseconds(250);

  struct Inputs {
    std::vector<Declarations::Source> sources;
    ReadCounter read;
    std::function<std::uint64_t()> now_ns;
    std::function<void(std::string)> on_error;
  };
  /// Takes the first readings, and lets an exception of `read` through. No later one gets through.
  explicit Sampler(Inputs inputs);

  [[nodiscard]] bool has_tallies() const { return has_tallies_; }
  [[nodiscard]] bool has_registers() const { return has_registers_; }
  /// Reads the registers that wrap, and the other event counters whose last reading is old.
  void refresh();

  /// Gives whether the counters could be read.
  bool capture(const std::vector<protocol::Uid>& uids);
  /// Gives the number for `end_job`, or 0 if this run is not captured.
  std::uint64_t begin_job(std::uint64_t object_id);
  void end_job(std::uint64_t number);

  struct Captures {
    protocol::Buffer packets;
    std::uint64_t count = 0;
    std::uint64_t dropped = 0;
    std::uint64_t missed_jobs = 0;
  };
  Captures take();
  /// Gives the captures that were made before the change, which must go out before its echo.
  Captures select_job(protocol::JobSelection selection);
  /// For the end of a connection. Gives the captures that it did not take.
  Captures disconnect();

 private:
  struct OpenJob {
    std::uint64_t number;
    protocol::JobSelection selection;
  };

  bool capture(const std::vector<protocol::Uid>& uids, std::optional<protocol::JobMark> job) GATORD_REQUIRES(mutex_);
  std::optional<std::uint64_t> read(std::size_t uid) GATORD_REQUIRES(mutex_);
  void count(std::size_t uid, Tally::Reading reading) GATORD_REQUIRES(mutex_);
  void write_parts(const std::vector<protocol::Uid>& uids) GATORD_REQUIRES(mutex_);
  void report(std::size_t uid, const std::string& problem) const;

  const Inputs inputs_;
  bool has_tallies_ = false;
  bool has_registers_ = false;
  std::atomic<std::uint64_t> selected_id_ = 0;  ///< Spares the other jobs the lock.

  /// It is held during calls of the host's `read`, and never during I/O.
  support::Mutex mutex_;
  std::vector<std::optional<Tally>> tallies_ GATORD_GUARDED_BY(mutex_);  ///< By UID. An absolute counter has none.
  std::size_t parts_ GATORD_GUARDED_BY(mutex_) = 0;
  Captures waiting_ GATORD_GUARDED_BY(mutex_);
  protocol::JobSelection job_ GATORD_GUARDED_BY(mutex_);
  std::optional<OpenJob> open_job_ GATORD_GUARDED_BY(mutex_);
  std::uint64_t jobs_begun_ GATORD_GUARDED_BY(mutex_) = 0;
};

}  // namespace gatord::agent::detail
