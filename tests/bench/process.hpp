#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace gatord::bench {

/// What a piece of work took, in seconds.
struct Cost {
  double processor = 0;  ///< User and system time of all threads. 0 if it cannot be measured.
  double wall = 0;
};

/// A child process. It is killed if it still runs when this is destroyed.
class Process {
 public:
  /// Runs a program, with its output discarded.
  explicit Process(std::vector<std::string> command);
  /// Runs a function in a copy of this process, which must have no other thread.
  explicit Process(const std::function<void()>& function);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Waits for a file that the process writes, and gives its text. Throws if the process ends first.
  std::string await_file(const std::filesystem::path& path);

  /// Waits until all its threads sleep, and gives the processor time that they have used so far, in seconds.
  [[nodiscard]] double processor_time_when_idle() const;
  [[nodiscard]] double peak_mib() const;

  struct Exit {
    bool succeeded;
    double processor_seconds;
  };
  Exit wait();
  /// Sends SIGTERM, and waits.
  void stop();

 private:
  [[nodiscard]] bool has_busy_thread() const;

  pid_t pid_ = 0;
};

/// The cost of work that this process does.
Cost cost_of(const std::function<void()>& work);

/// The cost of a program's whole run. Throws unless it succeeds.
Cost run_program(const std::vector<std::string>& command);

/// The path of a program in the folder of this one.
std::string own_program(const std::string& name);

}  // namespace gatord::bench
