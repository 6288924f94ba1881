#pragma once

#include <memory>
#include <optional>

#include "gatord/protocol/bytes.hpp"
#include "support/files/file.hpp"
#include "support/files/read_buffer.hpp"

namespace gatord::support {

/// A file, a pipe or (for "-") standard input, read through a window that slides forward.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  /// At least `size` bytes from the current offset, and often more; fewer only at the end of the file.
  /// `size` is at most 128 KiB. The bytes are valid until the next call.
  protocol::Bytes peek(std::size_t size = 1);

  /// Moves on by `size` bytes, or to the end of the file. Returns whether all of them were there.
  bool skip(std::uint64_t size);

  /// Throws if there is more than `limit`.
  std::string read_rest(std::uint64_t limit);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  /// Known for regular files.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }

 private:
  std::string name_;
  Descriptor descriptor_;
  std::optional<std::uint64_t> size_;
  std::uint64_t offset_ = 0;
  std::unique_ptr<ReadBuffer> window_ = std::make_unique_for_overwrite<ReadBuffer>();
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

/// The rest of a text file. Throws if it is longer than `limit`, or not text.
std::string read_text(InputFile& file, std::uint64_t limit = 16U << 20);
std::string read_text(const std::string& path);

/// What a file seems to be, from its first bytes: "a gzip archive", "an NPD file (use gatord-sim npd)".
std::string describe_content(protocol::Bytes start);
inline constexpr std::string_view unknown_content = "binary data of an unknown kind";

/// Throws, saying what the file seems to be, unless it begins like a recording.
void require_recording(InputFile& file);

}  // namespace gatord::support
