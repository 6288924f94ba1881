#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/detail/apc.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::report {

/// Writes the data file of a capture.
///
/// The summary has the start of the capture, and samples count their time from there. Only the end tells the earliest
/// time, so frames wait in a file until then.
class ApcDataWriter {
 public:
  explicit ApcDataWriter(const std::filesystem::path& folder);

  void add_stream_bytes(std::int64_t stream, protocol::Bytes bytes);
  void end_stream(std::int64_t stream);
  void add_name(std::uint32_t pid, std::uint64_t thread, std::string_view program, std::string_view thread_name);
  void add_sample(std::uint64_t time_ns, std::uint32_t core, std::int64_t key, std::int64_t value);
  /// The capture starts no later than this.
  void note_time(std::uint64_t time_ns) { start_ns_ = std::min(start_ns_.value_or(time_ns), time_ns); }

  void finish(std::int64_t wall_clock_ns, const support::Sink& sink);

 private:
  protocol::Writer begin_frame(protocol::apc::Frame kind);
  void keep_frame();
  [[nodiscard]] protocol::Buffer summary(std::int64_t wall_clock_ns) const;

  std::filesystem::path folder_;
  std::fstream waiting_;
  protocol::Buffer frame_;  ///< The latest one, without its length. In one of samples, the time is not yet filled in.
  std::uint64_t frame_time_ns_ = 0;
  std::uint32_t frame_core_ = 0;
  std::optional<std::uint64_t> start_ns_;
};

}  // namespace gatord::report
