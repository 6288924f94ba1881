#include "support/files/file_kind.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <fstream>

#include <fmt/format.h>

#include "support/error.hpp"
#include "support/text/text.hpp"

namespace gatord::support {
namespace {

bool is_archive(std::string_view start) {
  // gzip, xz, zstd, lz4, zip and 7z; then bzip2 and tar.
  constexpr std::array<std::string_view, 6> magics{"\x1f\x8b",         "\3757zXZ", "\x28\xb5\x2f\xfd",
                                                   "\x04\x22\x4d\x18", "PK\3\4",   "7z\xbc\xaf"};
  const auto has_at = [start](std::size_t offset, std::string_view magic) {
    return start.size() >= offset && start.substr(offset).starts_with(magic);
  };
  if (std::ranges::any_of(magics, [&](std::string_view magic) { return has_at(0, magic); })) return true;
  return (has_at(0, "BZh") && has_at(4, "1AY&SY")) || (has_at(257, "ustar") && start.find('\0') < 257);
}

}  // namespace

bool begins_profile(std::string_view text) {
  for (const std::string_view token : {"\"ArmNN\"", ":", "{"}) {
    if (!text.starts_with(token)) return false;
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n", token.size()), text.size()));
  }
  return true;
}

FileKind kind_of_file(std::string_view start) {
  start = start.substr(0, file_kind_bytes);
  if (start.empty()) return FileKind::empty;
  if (start.size() >= 12 && (start.substr(8, 4) == "4TIE" || start.substr(8, 4) == "EIT4")) return FileKind::recording;
  if (start.starts_with("ANNOTATE ") && start.find('\n') == 10) return FileKind::recording;
  if (start.starts_with("VNPD")) return FileKind::npd;
  if (start.starts_with("PERFILE2")) return FileKind::perf_data;
  if (start.starts_with("2ELIFREP")) return FileKind::big_endian_perf_data;
  if (start.starts_with("\177ELF")) return FileKind::program;
  if (is_archive(start)) return FileKind::archive;
  if (begins_profile(start.substr(std::min(start.find("\"ArmNN\""), start.size())))) return FileKind::profile;
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) return FileKind::utf16;
  const auto is_binary = [](unsigned char c) { return c < ' ' && c != '\t' && c != '\r' && c != '\n'; };
  if (std::ranges::any_of(start, is_binary)) return FileKind::unknown;
  return lower(start).find(":pfsa:") != std::string::npos ? FileKind::tidl : FileKind::text;
}

FileKind kind_of_file_at(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return FileKind::unknown;
  std::array<char, file_kind_bytes> start{};
  file.read(start.data(), start.size());
  return kind_of_file({start.data(), static_cast<std::size_t>(file.gcount())});
}

void refuse_file(std::string_view name, std::string_view expected, std::string_view start) {
  constexpr std::array descriptions{"an empty file",
                                    "a recording of the pipe protocol or of annotations (use gatord-mock dump)",
                                    "the JSON of Arm NN's profiler (use gatord-mock dump)",
                                    "a VeriSilicon NPD file (use gatord-sim npd)",
                                    "a perf.data file (use gatord-sim ptt)",
                                    "a perf.data file from a big-endian machine",
                                    "a TIDL timestamp log (use gatord-sim tidl)",
                                    "an ELF program or library",
                                    "compressed, or an archive (unpack it first)",
                                    "text in UTF-16 (save it as UTF-8)",
                                    "plain text",
                                    "data of an unknown kind"};
  static_assert(descriptions.size() == static_cast<std::size_t>(FileKind::unknown) + 1);
  throw Error(fmt::format("{} is not {}: it seems to be {}", name, expected,
                          descriptions.at(static_cast<std::size_t>(kind_of_file(start)))));
}

}  // namespace gatord::support
