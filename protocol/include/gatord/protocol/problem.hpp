#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gatord::protocol {

/// An error breaks the protocol, a warning is legal but suspect, a note is a known habit of real agents.
enum class Severity : std::uint8_t { error, warning, note };

enum class Code : std::uint8_t {
  bad_magic,
  oversized_packet,
  truncated_stream,
  unsupported_version,
  wrong_direction,
  wrong_order,
  ragged_body,
  offset_out_of_range,
  bad_string,
  bad_multiplier,
  bad_class,
  bad_interpolation,
  bad_uid_range,
  overlapping_uids,
  duplicate_device,
  duplicate_set,
  missing_device,
  missing_set,
  duplicate_counter,
  directory_too_large,
  undeclared_counter,
  bad_declarations,
  undeclared_message,
  bad_relationship,
  recording_failed,
  unknown_packet,
  unselected_counter,
  undeclared_selection,
  set_exceeded,
  directory_changed,
  metadata_changed,
  forbidden_character,
  end_before_start,
  stuck_timestamps,
  unpaired_job,
  timeline_loss,
  timeline_limit,
  series_limit,
  commands_unread,
  recording_limit,
  exceeds_declared_length,
  sequence_number,
  straggling_capture,
  period_as_timestamp,
  running_totals,
  late_activation,
  unfinished_span,
  undeclared_entity,
  fewer_inferences,
  cut_by_server,
  joined_streams,
  asynchronous_inference,
  cut_listing,
  saturated_total,
  host_time,
  gauges_as_deltas,
  armnn_would_refuse,
  bad_greeting,
  unknown_annotation,
  short_body,
  overlong_integer,
  never_declared,
  zero_modifier,
  cut_annotation,
  replaced_span,
  stray_end,
  mixed_spans,
  thread_reconnected,
  folded_names,
  call_stacks,
  connection_reset,
  inference_without_layers,
  unfinished_stream,
  dropped_packets,
  cut_recording,
  failed_run,
  cut_file,
  damaged_capture,
  no_inference,
  uneven_profile,
  saturated_sample,
  wrong_clock,
  dropped_inferences,
  dropped_jobs,
};

struct CodeInfo {
  Code code;
  std::string_view name;  ///< Stable: scripts may depend on it.
  Severity severity;
  std::string_view summary;
  std::string_view advice;
};

/// The one table of everything that can be found wrong with a stream.
std::span<const CodeInfo> all_codes();
const CodeInfo& info_of(Code code);
/// Null if there is no code of that name.
const CodeInfo* find_code(std::string_view name);
std::string_view name_of(Severity severity);

/// One thing that is wrong, and where.
struct Problem {
  Code code{};
  std::uint64_t offset = 0;  ///< Of the field, from the start of the stream.
  std::string field;
  std::string seen;
  std::string allowed;
};

/// A decoder's answer. There is no value if the packet cannot be used; the problems then say why.
template <class T>
struct Decoded {
  std::optional<T> value;
  std::vector<Problem> problems;
};

/// "0x" and eight digits, or sixteen if the value needs them.
std::string hex(std::uint64_t value);

/// The text in quotes, shortened to suit a message.
std::string excerpt(std::string_view text);

}  // namespace gatord::protocol
