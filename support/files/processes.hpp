#pragma once

// What /proc says of a process.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gatord::support {

/// The rest of the line in /proc/PID/status that begins with `key`. Empty if the process has gone.
std::string process_status(std::int64_t process, std::string_view key);
/// Empty if the process has no such thread.
std::string thread_name(std::int64_t process, std::uint64_t thread);

/// A process, told by its start from a later one with its pid, and from one of another machine or pid namespace.
struct ProcessId {
  std::uint32_t pid = 0;
  std::uint64_t start_time = 0;
  bool operator==(const ProcessId&) const = default;
};
struct ProcessFacts {
  ProcessId id;
  std::uint32_t parent = 0;
  bool has_ended = false;  ///< Its parent has yet to collect it.
};
/// From /proc/NAME/stat, where the name is a pid or "self". Nothing if the process has gone.
std::optional<ProcessFacts> process_facts(const std::string& name);
inline std::optional<ProcessFacts> process_facts(std::uint32_t pid) { return process_facts(std::to_string(pid)); }

bool is_alive(ProcessId process);

/// The process and its ancestors, the nearest first. Empty if it has gone.
std::vector<ProcessId> lineage_of(std::uint32_t process);

}  // namespace gatord::support
