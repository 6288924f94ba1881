#pragma once

// What /proc tells of other processes. Any of them can end at any moment.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gatord::supervisor {

struct ProcessStatus {
  pid_t parent = 0;
  std::optional<std::uint64_t> peak_memory;  ///< In bytes. A process that has ended no longer shows it.
  bool ignores_children = false;             ///< It ignores SIGCHLD. A process that has ended still shows this.
};

/// Nothing if the process has gone.
std::optional<ProcessStatus> status_of(pid_t process);

/// Also true if the process has gone, since it then cannot be ruled out.
bool has_waited_for_child(pid_t process);

/// Those whose command has that name, with or without its folder.
std::vector<pid_t> processes_named(const std::string& name);

/// All descendants of this process, with its own children first.
std::vector<pid_t> descendants();
/// Far quicker than `descendants`, but it can miss some, and not every kernel has the lists that it reads.
std::vector<pid_t> listed_descendants();

}  // namespace gatord::supervisor
