#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/recording/run_record.hpp"
#include "support/files/folder.hpp"

namespace gatord::recording {

/// One recording, or those of an annotating process; or a profile, or the data file of a capture.
struct StoredRun {
  std::vector<std::string> files;
  std::string path;  ///< The file, or the folder of a process or a capture.
  /// Its findings are all that is known against the run, with what shows only now, such as a changed size.
  std::optional<RunRecord> record{};

  [[nodiscard]] mock::Labels labels() const { return record ? record->labels : mock::Labels(); }
};

/// The runs that paths from a command line stand for, as far as they have all labels of `where`. A folder stands for
/// every recording under it, and annotations of one pid in one folder are one run. It decodes nothing.
/// For a run that cannot be read, it throws unless there is `on_unreadable`.
std::vector<StoredRun> find_runs(const std::vector<std::string>& paths, const mock::Labels& where = {},
                                 const std::function<void(const std::string&)>& on_unreadable = {},
                                 const support::IsOtherRun& is_other_run = {});

}  // namespace gatord::recording
