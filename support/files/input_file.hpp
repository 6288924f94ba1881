#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "support/files/file.hpp"
#include "support/files/read_buffer.hpp"

namespace gatord::support {

/// A file, a pipe or (for "-") standard input, read through a window that slides forward.
class InputFile {
 public:
  using Bytes = std::span<const std::uint8_t>;

  explicit InputFile(const std::string& path);

  /// At least `size` bytes from the current offset, and often more; fewer only at the end of the file.
  /// `size` is at most 128 KiB. The bytes are valid until the next call.
  Bytes peek(std::size_t size = 1);

  /// Moves on by `size` bytes, or to the end of the file. Returns whether all of them were there.
  bool skip(std::uint64_t size);

  /// Throws if there is more than `limit`.
  std::string read_rest(std::uint64_t limit);

  /// Gives another reader of the same bytes. Nothing may have been skipped yet. A pipe is copied to a temporary file.
  std::unique_ptr<InputFile> second_reader();

  /// Throws that the file is not what was `expected`, and what it seems to be from here on.
  [[noreturn]] void refuse(std::string_view expected);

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

/// A whole text file. Throws if it is longer than 16 MiB, or in one of our binary formats.
std::string read_text(const std::string& path);

}  // namespace gatord::support
