#pragma once

#include <string>
#include <string_view>

#include "support/files/file.hpp"

namespace gatord::daemon {

/// Forks, before any thread exists, and returns in the child only. The parent exits with 0 once the child is ready, or
/// with 2 if it fails first; until then the child's errors still reach the user.
class Background {
 public:
  Background();

  /// Lets the parent go. Standard streams that are not files are closed, so that no caller waits for their end.
  void ready();

 private:
  support::Descriptor to_parent_;
};

/// A pid file that is locked until the server begins to stop, so that a stale one is no obstacle.
class PidFile {
 public:
  /// Throws if another process holds it.
  explicit PidFile(std::string path);
  PidFile(const PidFile&) = delete;
  PidFile& operator=(const PidFile&) = delete;
  /// Removes it, unless a successor has taken it.
  ~PidFile();

  /// From now on a successor can take it.
  void release();

 private:
  std::string path_;
  support::Descriptor descriptor_;
};

/// Sends a state such as "READY=1" to systemd, if that started us.
void notify_systemd(std::string_view state);

}  // namespace gatord::daemon
