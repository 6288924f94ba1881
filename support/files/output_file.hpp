#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "support/files/file.hpp"

namespace gatord::support {

/// A file that appears whole or not at all, with the mode of the one that it replaces. Until then it has no name, so a
/// signal leaves nothing behind. Devices, pipes, links and "-" are written in place.
class OutputFile {
 public:
  enum class Replaces : bool { no_stored_run, anything };

  /// Throws now if the file could not be written later, or is a stored run. Nothing is changed until the first write.
  explicit OutputFile(std::string path, Replaces replaces = Replaces::no_stored_run);

  void write(std::string_view text);
  void commit();
  /// For a new file, which then gets this other name on the same disk.
  void commit_as(std::string path) {
    path_ = std::move(path);
    commit();
  }
  void write_whole(std::string_view text) {
    write(text);
    commit();
  }

 private:
  enum class Way : unsigned char { replace, overwrite, append };

  void flush();
  /// Makes the file under a temporary name, and renames it.
  [[nodiscard]] std::error_code put_in_place() const;

  std::string path_;
  Way way_ = Way::replace;
  Descriptor descriptor_;
  std::string buffer_;
};

/// Removes the report or JUnit file of an earlier run, so that a crash or an error cannot leave its verdict in place.
/// Only a file that begins as JSON or XML does is one. A later OutputFile of that name gets its mode.
void discard_earlier_result(const std::string& path);

}  // namespace gatord::support
