#pragma once

#include <vector>

#include "support/files/file.hpp"
#include "support/text/units.hpp"

namespace gatord::support {

/// timeout(1) sends its signal twice within this time: to its child, and to its process group.
inline constexpr std::chrono::milliseconds repeat_time{50};

/// Turns signals into events for the main thread. Make it before any other thread, which then inherits the blocking.
/// A closed pipe and a file size limit become errors of the write, and no longer end the process.
class Signals {
 public:
  explicit Signals(const std::vector<int>& numbers);

  struct Signal {
    int number = 0;              ///< 0 after `wake`, or when the time is up.
    bool from_terminal = false;  ///< Then the whole foreground process group has it.
  };
  Signal wait_until(Clock::time_point deadline);
  Signal wait(Duration timeout) { return wait_until(deadline_after(timeout)); }

  /// Throws away that signal if it comes again within `repeat_time`, and waits for that.
  static void drop_repeat(int number);

  /// Ends the wait that is under way, or else the next one. Any thread may call it.
  void wake() const;

 private:
  Descriptor signals_;
  Descriptor wakeups_;
};

}  // namespace gatord::support
