#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/recording/catalog.hpp"
#include "server/report/export/exporter.hpp"
#include "support/files/output_file.hpp"

namespace gatord::cli {

/// A capture folder that appears whole or not at all.
class CaptureOutput {
 public:
  /// Throws now if the folder cannot be made, or if something is there that is not a capture, or that holds an input.
  explicit CaptureOutput(const std::string& path, const std::vector<recording::StoredRun>& inputs = {});

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// It writes the new capture, and must not outlive this.
  [[nodiscard]] std::unique_ptr<report::Exporter> make_exporter();

  /// What the frames cannot say of a judged agent goes into a record, so that a bad run is no good capture.
  /// Both are for before the exporter's `finish`.
  void note(const recording::StoredRun& run, const mock::Agent& agent);
  void note_failure(std::string failure);

  void discard_earlier() const;
  /// For after the exporter's `finish`.
  void commit();

 private:
  [[nodiscard]] bool has_failed() const { return !record_.findings.empty() || record_.failure; }

  std::filesystem::path path_;
  std::map<std::string, support::OutputFile> files_;  ///< They have no name yet, so a signal leaves nothing behind.
  recording::RunRecord record_{.ending = recording::RunRecord::Ending::agent};
};

}  // namespace gatord::cli
