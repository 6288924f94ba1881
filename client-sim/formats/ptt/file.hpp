#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "client-sim/formats/ptt/entry.hpp"
#include "gatord/protocol/bytes.hpp"

namespace gatord::sim::ptt {

/// Streams the entries of a perf.data file, in file or pipe mode, or of a raw buffer. It never seeks.
class Reader {
 public:
  struct Options {
    bool raw = false;  ///< Take the file for a raw buffer, however unlikely it looks.
    std::optional<std::uint64_t> pattern;
  };

  struct Container {
    bool raw = false;
    bool pipe_mode = false;
    std::optional<std::uint64_t> pmu_type;
    std::optional<std::uint64_t> config;
    std::uint64_t pattern = 0;
  };

  /// One AUX payload.
  struct Buffer {
    std::uint64_t size = 0;
    std::uint64_t aux_offset = 0;
    std::uint64_t reference = 0;
    std::int32_t index = 0;
    std::int32_t tid = 0;
    std::int32_t cpu = 0;
    bool wide = false;
  };

  /// Reads up to the first payload. Throws for a file that holds no PTT trace.
  Reader(const TraceInput& input, Options options);

  [[nodiscard]] const Container& container() const { return container_; }
  [[nodiscard]] bool new_pattern() const { return container_.pattern == 1; }

  /// Moves on to the next payload, after the last one has been read. Null at the end.
  const Buffer* next_buffer();

  /// Up to `most` whole entries of the current payload, valid until the next call. Empty at its end.
  protocol::Bytes next_entries(std::size_t most = SIZE_MAX);

  /// The file offset of what `next_entries` gave last.
  [[nodiscard]] std::uint64_t entries_offset() const { return entries_offset_; }

 private:
  void open_raw(protocol::Bytes start, bool forced);
  void open_perf_data();
  void note_attribute(protocol::Bytes attribute);
  void note_trace_info(protocol::Bytes record);
  bool find_payload();
  void check_features();
  void report_rest();
  bool truncated(std::uint64_t offset, std::string_view inside);

  TraceInput input_;
  Container container_;
  std::optional<std::uint64_t> pattern_option_;
  std::map<std::uint64_t, std::uint64_t> configs_;  ///< By PMU type.
  std::optional<std::uint64_t> data_end_;
  std::size_t features_ = 0;
  bool ended_ = false;
  bool buffer_is_new_ = false;
  Buffer buffer_;
  std::uint64_t unread_ = 0;  ///< Of the payload.
  bool until_end_of_file_ = false;
  std::uint64_t entries_offset_ = 0;
};

}  // namespace gatord::sim::ptt
