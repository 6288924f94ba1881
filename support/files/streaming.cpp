#include "support/files/streaming.hpp"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <numeric>
#include <vector>

#include <fmt/format.h>

#include "support/files/input_file.hpp"

namespace gatord::support {
namespace {

constexpr std::size_t tar_block = 512;

bool append_part(InputFile& file, std::string& out) {
  const InputFile::Bytes window = file.peek();
  const std::size_t size = std::min<std::uint64_t>(window.size(), file.size().value_or(0) - file.offset());
  out.append(reinterpret_cast<const char*>(window.data()), size);
  file.skip(size);
  return size > 0;
}

std::string tar_header(const std::filesystem::path& path, std::uint64_t size) {
  std::string header(tar_block, '\0');
  const auto put = [&](std::size_t at, std::string_view text) { text.copy(&header[at], 100); };
  put(0, path.filename().string());
  put(100, "0000644");
  // In base 256, which has room for any size.
  header[124] = '\x80';
  for (std::size_t i = 0; i < 8; ++i) header[135 - i] = static_cast<char>(size >> 8 * i);
  put(148, "        0");
  put(257, std::string_view("ustar\00000", 8));
  put(345, path.parent_path().filename().string());
  put(148, fmt::format(
               "{:06o}{}",
               std::accumulate(header.begin(), header.end(), 0U, [](unsigned sum, unsigned char c) { return sum + c; }),
               '\0'));
  return header;
}

}  // namespace

Stream stream_file(const std::string& path) {
  return [file = std::make_shared<InputFile>(path)](std::string& out) { return append_part(*file, out); };
}

Stream stream_tar(const std::string& folder) {
  std::vector<std::filesystem::path> paths(std::filesystem::directory_iterator(folder), {});
  std::ranges::sort(paths, std::greater());
  return [paths, file = std::shared_ptr<InputFile>()](std::string& out) mutable {
    if (file && append_part(*file, out)) return true;
    if (file) out.append((tar_block - file->offset() % tar_block) % tar_block, '\0');
    if (paths.empty()) {
      out.append(2 * tar_block, '\0');
      return false;
    }
    file = std::make_shared<InputFile>(paths.back());
    out += tar_header(paths.back(), file->size().value_or(0));
    paths.pop_back();
    return true;
  };
}

}  // namespace gatord::support
