#pragma once

// The capture folder of gatord. Its data file is a series of frames: a little-endian u32 length, and that many bytes,
// of which the first is the kind. Integers in a frame are signed LEB128.

#include <cstdint>
#include <string>
#include <string_view>

#include "gatord/protocol/directory_index.hpp"

namespace gatord::protocol::apc {

/// An attribute of `captured` that only we write. The data file has no end mark, so nothing else shows a clean cut.
inline constexpr const char* size_attribute = "data_bytes";
/// Another of ours. The run failed, and only the record beside the data says why.
inline constexpr const char* failure_attribute = "run_failed";

enum class Frame : std::uint8_t {
  none = 0,
  summary = 1,
  counters = 5,
  scheduling = 7,
  stream = 10,
  perf_setup = 11,
  perf_samples = 12,
  activity = 13,
  perf_aux = 14
};

/// The first message of a summary frame. A copy that has changed line endings spoils its text.
inline constexpr std::int64_t summary_message = 1;
inline constexpr std::string_view line_endings = "1\n2\r\n3\r4\n\r5";
/// In a frame of perf's set-up: a pid, a thread id, and the program's path and the thread's name with a NUL each.
inline constexpr std::int64_t name_message = 5;

/// In place of a stream's id. The id of a stream that has ended follows.
inline constexpr std::int64_t end_of_stream = -1;
inline constexpr std::int64_t first_pipe_stream = -2;
inline constexpr std::string_view pipe_tag = "ARMNN_V1\n";

/// In a frame of counters, these keys give the time, the thread and the core of the samples that follow.
inline constexpr std::int64_t time_key = 0;
inline constexpr std::int64_t thread_key = 1;
inline constexpr std::int64_t core_key = 2;

/// What gatord calls a pipe agent's counter. The device and the set are empty for none.
struct CounterName {
  static constexpr std::string_view prefix = "ArmNN_";

  std::string category;
  std::string device{};
  std::string set{};
  std::string name{};

  static CounterName of(const DirectoryIndex& directory, const DirectoryIndex::Entry& entry);
  /// The reverse of `title`, without the name.
  static CounterName of_title(std::string_view title);

  /// "CATEGORY (DEVICE) [SET]".
  [[nodiscard]] std::string title() const;
  /// "ArmNN_CATEGORY_DEVICE_NAME". In a set it ends in "SET_cnt", and the number of a slot follows.
  [[nodiscard]] std::string type() const;
  /// What tells the counters of a set apart.
  [[nodiscard]] std::uint16_t event() const;
  /// A slot's type without its number.
  static std::string_view set_type_of(std::string_view slot) {
    return slot.substr(0, slot.find_last_not_of("0123456789") + 1);
  }
  /// Whether a name on gatord's command line means it. A slot is named as "TYPE:EVENT".
  [[nodiscard]] bool is_named(std::string_view text) const;

  auto operator<=>(const CounterName&) const = default;
};

}  // namespace gatord::protocol::apc
