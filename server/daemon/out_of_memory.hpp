#pragma once

#include <functional>

namespace gatord::daemon {

/// While this exists, a failed allocation on any thread ends the program with a message and status 2, after `salvage`.
/// No verdict can be given then, since data is lost.
class OutOfMemoryExit {
 public:
  explicit OutOfMemoryExit(std::function<void()> salvage);
  OutOfMemoryExit(const OutOfMemoryExit&) = delete;
  OutOfMemoryExit& operator=(const OutOfMemoryExit&) = delete;
  ~OutOfMemoryExit();
};

}  // namespace gatord::daemon
