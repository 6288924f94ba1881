#pragma once

#include <string>
#include <string_view>

#include "support/files/file.hpp"

namespace gatord::support {

/// A file that appears whole or not at all. Devices, pipes, links and "-" are written in place.
class OutputFile {
 public:
  /// Throws now if the file could not be written later. Nothing is changed until the first write.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view text);
  void commit();
  void write_whole(std::string_view text) {
    write(text);
    commit();
  }

  /// Throws if writing to `output` would destroy `input`.
  static void refuse_same_file(const std::string& input, const std::string& output);

 private:
  void flush();
  [[nodiscard]] Descriptor create_temporary() const;

  std::string path_;
  std::string temporary_;
  Descriptor descriptor_;
  std::string buffer_;
  bool started_ = false;
};

/// Removes the report or JUnit file of an earlier run, so that a crash or an error cannot leave its verdict in place.
/// Only a file that begins as JSON or XML does is one, so an input that is named by mistake is safe.
void discard_earlier_result(const std::string& path);

}  // namespace gatord::support
