#pragma once

#include <filesystem>
#include <string>

#include "gatord/mock/snapshot.hpp"
#include "server/report/remarks.hpp"
#include "server/supervisor/process_tree.hpp"
#include "support/error.hpp"

namespace gatord::supervisor {

/// Puts the preload library into a program, and finds out afterwards what it did there.
class Preload {
 public:
  /// With an empty path, the library that came with this program. Throws if there is no such file.
  explicit Preload(const std::string& library);
  Preload(const Preload&) = delete;
  Preload& operator=(const Preload&) = delete;
  ~Preload();

  /// The application is held until it has echoed that many selections.
  void add_variables(Variables& variables, int selections) const;

  /// Adds the figures, the library's messages, and a failure if data is missing and there is no failure yet.
  void add_results(const mock::Snapshot& snapshot, support::Failure& failure, report::Remarks& remarks) const;

 private:
  std::filesystem::path library_;
  std::filesystem::path folder_;
};

}  // namespace gatord::supervisor
