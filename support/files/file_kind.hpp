#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace gatord::support {

/// The formats that our two programs read, so that each can point to the other, and what else is easily told.
enum class FileKind : std::uint8_t {
  empty,
  recording,
  profile,  ///< The JSON of Arm NN's profiler.
  npd,
  perf_data,
  big_endian_perf_data,
  tidl,
  program,
  archive,  ///< Or a compressed file.
  utf16,
  text,
  unknown
};

/// How many bytes from the start of a file tell its kind.
inline constexpr std::size_t file_kind_bytes = 512;

/// Whether the text begins with the key "ArmNN", and an object is its value.
bool begins_profile(std::string_view text);

FileKind kind_of_file(std::string_view start);
/// For a regular file. One that cannot be read is `unknown`.
FileKind kind_of_file_at(const std::string& path);

/// Throws that the file is not what was `expected`, and what it seems to be.
[[noreturn]] void refuse_file(std::string_view name, std::string_view expected, std::string_view start);

}  // namespace gatord::support
